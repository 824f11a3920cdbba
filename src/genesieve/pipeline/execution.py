"""Running one task, in whichever process Snakemake has put it."""

import os
import sys
import time
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from genesieve import tables
from genesieve.errors import InputError
from genesieve.pipeline.plan import REPLICATES_PER_JOB, Plan, Task
from genesieve.steps.job import Job
from genesieve.tables.ledger import STATE

FAULT = Path(STATE, "fault.json")
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
COMPILED_BYTES = 1 << 27  # of a text matrix, from which on its reader uses a kernel

# Named as text, so that a job imports only what it runs.
FUNCTIONS = {
    "convert": "ingest.convert",
    "ingest": "ingest.ingest",
    "prepare": "variants.prepare",
    "scan": "variants.scan",
    "transform": "inference.transform",
    "fit": "inference.fit",
    "select": "selection.select",
    "decide": "inference.decide",
    "simulate": "calibration.simulate",
    "calibrate": "calibration.calibrate",
    "collect": "results.collect",
    "report": "results.report",
    "checksum": "provenance.checksum",
    "provenance": "provenance.provenance",
}
TESTS = {
    "expression": "expression.test",
    "counts": "expression.test",
    "summary": "ingest.test_summary",
    "genotypes": "variants.gather",
}


@cache  # finding the loaded libraries is slow, and those that load later read the variables
def _limit_blas() -> None:
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))
    if "numpy" in sys.modules:  # too late for the variables
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, "blas")


def prepare_process(cores: int) -> None:
    """The cores go to our own threads, each with one thread of BLAS."""
    _limit_blas()
    import pyarrow

    pyarrow.set_cpu_count(cores)


def execute(plan: Plan, task: Task, threads: int, log: Path) -> None:
    """Run a task. A failure is also left in a file, which is how it reaches the command from a cluster."""
    try:
        if task.rule == "scan":
            _scan(plan, task, threads)
        else:
            job, start = _job(plan, task, threads), time.perf_counter()
            _function(plan, task)(job, *_arguments(plan, task))
            _sign_off(plan, task, job, start)
        log.write_text(f"{task.label}: done\n", encoding="utf-8")
    except Exception as error:
        log.write_text(traceback.format_exc(), encoding="utf-8")
        if isinstance(error, InputError):
            record_fault(plan, 2, f"{task.analysis}: {error}" if task.analysis else str(error))
        else:
            record_fault(plan, 1, f"The step '{task.label}' failed: {error!r}\nDetails: {log}")
        raise


def record_fault(plan: Plan, status: int, message: str) -> None:
    plan.ledger.save(plan.config.outdir / FAULT, {"status": status, "message": message})


def load_libraries(plan: Plan, tasks: list[Task]) -> None:
    """Import what these tasks will, ahead of time."""
    for task in tasks:
        _function(plan, task)
    if plan.chunks or (plan.config.kind != "summary" and plan.data_bytes > COMPILED_BYTES):
        import_module("genesieve.compiled").warm_up()


def _function(plan: Plan, task: Task) -> Any:
    module, function = (TESTS[plan.config.kind] if task.rule == "test" else FUNCTIONS[task.rule]).split(".")
    return getattr(import_module(f"genesieve.steps.{module}"), function)


def _job(plan: Plan, task: Task, threads: int) -> Job:
    results = tables.Results(plan.config.outdir, stamp=task.stamp, settings=task.settings)
    return Job(plan.config, results, task.analysis, threads, plan.calibrated)


def _arguments(plan: Plan, task: Task) -> tuple[Any, ...]:
    """What a step needs to know of the plan."""
    match task.rule:
        case "test" if plan.chunks:
            return (plan.chunks,)
        case "simulate":
            first = (task.part or 0) * REPLICATES_PER_JOB
            return task.part, range(first, min(first + REPLICATES_PER_JOB, plan.config.calibrate.replicates))
        case "calibrate":
            return (plan.batches,)
        case "checksum":
            return (plan.inputs,)
        case "provenance":
            receipts = {each.label: plan.ledger.receipt(each.stamp) for each in plan.wanted()}
            seconds = {label: receipt["seconds"] for label, receipt in receipts.items() if receipt}
            return plan.inputs, seconds, "config.yaml" in task.outputs
    return ()


def _sign_off(plan: Plan, task: Task, job: Job, start: float) -> None:
    plan.ledger.sign_off(task.stamp, job.results.written, seconds=round(time.perf_counter() - start, 3))


def _scan(plan: Plan, task: Task, threads: int) -> None:
    import pandas as pd

    start = time.perf_counter()
    jobs = {chunk: _job(plan, chunk, threads) for chunk in task.needs if not plan.is_done(chunk)}
    if jobs:
        _function(plan, task)(list(jobs.values()), task.part, plan.chunks)
    for chunk, job in jobs.items():
        _sign_off(plan, chunk, job, start)
    job = _job(plan, task, threads)
    job.write(tables.CHUNK_DONE.part(task.part or 0), pd.DataFrame({"analysis": list(plan.config.analyses)}))
    _sign_off(plan, task, job, start)
