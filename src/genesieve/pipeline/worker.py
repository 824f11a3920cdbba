"""Where the jobs of a local run are done: one at a time, each with all the cores.

Snakemake and the numerical libraries each take half a second to import. So the command forks a worker, which
loads the libraries while Snakemake starts. Without one, jobs run in Snakemake's own process.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from pathlib import Path

from genesieve.pipeline.execution import execute, load_libraries, prepare_process, record_fault
from genesieve.pipeline.plan import Plan, Task

_pools: list[ProcessPoolExecutor] = []
_turn = threading.Lock()  # first imports from several threads can deadlock


@contextmanager
def forked_worker(plan: Plan, tasks: list[Task], cores: int) -> Iterator[None]:
    """Enter before any thread has started."""
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, fork, initializer=_follow_parent) as pool:
        pool.submit(_warm_up, plan, tasks, cores)
        _pools.append(pool)
        try:
            yield
        finally:
            _pools.pop()


def run_job(plan: Plan, task: Task, threads: int, log: Path) -> None:
    with _turn:
        if not _pools:
            _work(plan, task, threads, log)
            return
        try:
            _pools[-1].submit(_work, plan, task, threads, log).result()
        except BrokenProcessPool:
            record_fault(plan, 1, f"The step '{task.label}' was killed, perhaps for want of memory.")
            raise


def _work(plan: Plan, task: Task, threads: int, log: Path) -> None:
    prepare_process(threads)
    execute(plan, task, threads, log)


def _warm_up(plan: Plan, tasks: list[Task], cores: int) -> None:
    prepare_process(cores)
    load_libraries(plan, tasks)


def _follow_parent() -> None:
    """Die with the command, however it dies: the worker shares its lock on the output folder."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
