"""Taking charge of an output folder: one run at a time, nothing stale, nothing of the user's touched."""

import fcntl
import json
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from genesieve.errors import InputError
from genesieve.pipeline.plan import Plan
from genesieve.tables.ledger import STATE, remove
from genesieve.tables.results import not_ours

PREVIOUS = Path(STATE, "previous")
_held: set[Path] = set()


def claim(plan: Plan) -> None:
    """Lock the folder until this process ends, and leave in it only finished files of this plan.

    Snakemake then has just the missing files to make. The files of other settings are set aside until this
    run succeeds, so that a faulty config loses nothing: running the earlier one again brings them back.
    """
    root = plan.config.outdir
    if root in _held:
        return
    _lock(root)
    _refuse_overwriting(plan)
    _forget_dead_run(plan)
    _set_aside(plan)
    _bring_back(plan)
    unfinished = {task.stamp for task in plan.tasks.values() if not plan.is_done(task)}
    for entry in plan.ledger.entries():
        if entry.stamp in unfinished and not _is_input(plan, root / entry.path):
            remove(root / entry.path)
    _held.add(root)


def release(plan: Plan) -> None:
    """After a success, drop what was kept of earlier settings."""
    remove(plan.config.outdir / PREVIOUS)
    current = {task.stamp for task in plan.tasks.values()}
    for receipt in plan.ledger.receipts.glob("*"):
        if receipt.name not in current:
            receipt.unlink()


def _lock(root: Path) -> None:
    try:
        (root / STATE).mkdir(parents=True, exist_ok=True)
        # The system drops this lock when its holder dies, however it dies.
        fcntl.flock(
            os.open(root / STATE / "lock", os.O_CREAT | os.O_RDWR, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB
        )
    except BlockingIOError:
        raise InputError(
            f"Another run is working in {root}. Wait for it, or choose another outdir."
        ) from None
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"outdir: cannot write to {root}: {error.strerror}.") from None


def _is_input(plan: Plan, path: Path) -> bool:
    inputs = [file for files in plan.inputs.values() for file in files] + (
        [plan.source] if plan.source else []
    )
    return path.exists() and any(path.samefile(file) for file in inputs)


def _refuse_overwriting(plan: Plan) -> None:
    root = plan.config.outdir
    for output in (output for task in plan.wanted() for output in task.outputs):
        path = root / output
        if _is_input(plan, path):
            raise InputError(f"{path} is an input, and this run would replace it. Choose another outdir.")
        if os.path.lexists(path) and not plan.ledger.entry(output):
            raise not_ours(path)
        if path.parent.is_file():
            raise not_ours(path.parent)


def _forget_dead_run(plan: Plan) -> None:
    """We hold the lock, so Snakemake's own locks and marks of unfinished jobs are a dead run's."""
    history = plan.config.outdir / ".snakemake"
    if (plan.config.outdir / STATE / "started").exists():
        marks = [mark for mark in (history / "incomplete").rglob("*") if mark.is_file()]
        _cancel_orphans(marks)
        for path in [*marks, *(history / "locks").glob("*")]:
            path.unlink()
    (plan.config.outdir / STATE / "started").touch()
    remove(plan.ledger.scratch)


def _cancel_orphans(marks: list[Path]) -> None:
    """Slurm jobs outlive a killed run, and would go on deleting and writing its files."""
    submitted = set()
    for mark in marks:
        with suppress(ValueError):  # the kill may have cut it short
            submitted.add(json.loads(mark.read_text()).get("external_jobid"))
    if not (submitted - {None} and shutil.which("squeue")):
        return
    for _ in range(120):
        queue = subprocess.run(["squeue", "--me", "-h", "-o", "%i"], capture_output=True, text=True)
        if not (alive := submitted & set(queue.stdout.split())):
            return
        subprocess.run(["scancel", *alive], capture_output=True)
        time.sleep(1)
    raise InputError(f"Slurm jobs of an earlier run in this outdir have not stopped: {', '.join(alive)}.")


def _set_aside(plan: Plan) -> None:
    root = plan.config.outdir
    current = {task.stamp for task in plan.tasks.values()}
    for entry in plan.ledger.entries():
        path = root / entry.path
        if entry.stamp not in current and not _is_input(plan, path):
            kept = root / PREVIOUS / entry.stamp / entry.path
            remove(kept)
            os.renames(path, kept)  # also removes the folders that this empties


def _bring_back(plan: Plan) -> None:
    root = plan.config.outdir
    for task in plan.tasks.values():
        kept, receipt = root / PREVIOUS / task.stamp, plan.ledger.receipts / task.stamp
        if kept.exists() and receipt.exists():
            for path in json.loads(receipt.read_text())["files"]:
                if (kept / path).exists() and not os.path.lexists(root / path):
                    plan.ledger.adopt(kept / path, path, task.stamp)
