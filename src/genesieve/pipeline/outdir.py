"""Taking charge of an output folder: one run at a time, nothing stale, nothing of the user's touched."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import time
from base64 import urlsafe_b64encode
from contextlib import suppress
from pathlib import Path
from typing import Any

from genesieve.errors import InputError
from genesieve.pipeline.plan import Plan
from genesieve.tables.ledger import STATE, remove
from genesieve.tables.results import not_ours

RECEIPT = ".receipt"
_locked: set[Path] = set()
_claimed: set[Path] = set()


def reserve(plan: Plan) -> None:
    """Lock the folder until this process ends, and check that the run would replace nothing of the user's."""
    root = plan.config.outdir
    if root not in _locked:
        _lock(root)
        _locked.add(root)
        _refuse_overwriting(plan)


def claim(plan: Plan) -> None:
    """Reserve the folder, and leave in it only finished files of this plan.

    Snakemake then has just the missing files to make. The files of other settings are set aside, so that a
    faulty config loses nothing: running the earlier one again brings them back.
    """
    if is_claimed(plan):
        return
    root = plan.config.outdir
    reserve(plan)
    record = root / STATE / "last-run.json"
    this: dict[str, Any] = {
        "shelf": _shelf(plan),
        "outputs": [path for task in plan.tasks.values() for path in task.outputs],
    }
    last = json.loads(record.read_text()) if record.exists() else this
    _forget_dead_run(plan, {*last["outputs"], *this["outputs"]})
    _set_aside(plan, plan.ledger.previous / last["shelf"])
    plan.ledger.save(record, this)
    _bring_back(plan)
    unfinished = {task.stamp for task in plan.tasks.values() if not plan.is_done(task)}
    for entry in plan.ledger.entries():
        if entry.stamp in unfinished and not _is_input(plan, root / entry.path):
            remove(root / entry.path)
    _claimed.add(root)


def is_claimed(plan: Plan) -> bool:
    return plan.config.outdir in _claimed


def release(plan: Plan) -> None:
    """After a whole run, drop the earlier results of the same config file. Those of others stay."""
    if all(map(plan.is_done, plan.wanted())):
        remove(plan.ledger.previous / _shelf(plan))


def _shelf(plan: Plan) -> str:
    """A folder name for this config file."""
    source = plan.source.resolve() if plan.source else Path("module")
    return f"{source.stem[:40]}-{hashlib.sha256(bytes(source)).hexdigest()[:8]}"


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


def _forget_dead_run(plan: Plan, ours: set[str]) -> None:
    """We hold the lock, so whatever Snakemake has locked or marked unfinished of our files is a dead run's.

    The user's own workflow may keep its history in the same folder.
    """
    history = plan.config.outdir / ".snakemake"
    names = {urlsafe_b64encode(output.encode()).decode() for output in ours}
    marks = [
        mark
        for mark in (history / "incomplete").rglob("*")
        if "".join(mark.relative_to(history).parts[1:]).replace("@", "") in names  # long names are split
    ]
    _cancel_orphans(marks)
    locks = [
        lock
        for lock in (history / "locks").glob("*")
        if ours & set(os.fsdecode(lock.read_bytes()).split("\n"))
    ]
    for path in (*marks, *locks, plan.ledger.scratch):
        remove(path)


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


def _set_aside(plan: Plan, shelf: Path) -> None:
    """Move stale files to ``shelf``. Receipts go first: a file is brought back only with its receipt."""
    root, ledger = plan.config.outdir, plan.ledger
    current = {task.stamp for task in plan.tasks.values()}
    moves = [(receipt, receipt.name, RECEIPT) for receipt in ledger.receipts.glob("*")]
    moves += [(root / entry.path, entry.stamp, entry.path) for entry in ledger.entries()]
    for path, stamp, name in moves:
        if stamp not in current and not _is_input(plan, path):
            remove(shelf / stamp / name)
            os.renames(path, shelf / stamp / name)  # also removes the folders that this empties


def _bring_back(plan: Plan) -> None:
    root, ledger = plan.config.outdir, plan.ledger
    for stamp in (task.stamp for task in plan.tasks.values()):
        if not (kept := ledger.set_aside(stamp)):
            continue
        if (kept / RECEIPT).exists():
            receipt = json.loads((kept / RECEIPT).read_text())
            for path in receipt["files"]:
                if (kept / path).exists() and not os.path.lexists(root / path):
                    ledger.adopt(kept / path, path, stamp)
            ledger.sign_off(stamp, **receipt)
        remove(kept)
