"""The record of which files in an output folder are ours, and of which jobs finished."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

STATE = ".genesieve"
EDITABLE_BYTES = 4 << 20  # larger files go by their size alone


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Entry:
    """One file that a job wrote."""

    path: str  # relative to the output folder
    stamp: str  # digest of the code, inputs and settings behind it
    content: str  # tells our file from one that the user has since put in its place


def _content(path: Path) -> str:
    if path.is_dir():
        return " ".join(f"{file.name}:{file.stat().st_size}" for file in sorted(path.iterdir()))
    size = path.stat().st_size
    return sha256(path) if size < EDITABLE_BYTES else f"{size} bytes"


class Ledger:
    """One small file per record, so that jobs on different nodes never write to the same one."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = root / STATE / "files"
        self.receipts = root / STATE / "finished"
        self.previous = root / STATE / "previous"
        self.scratch = root / STATE / "unfinished"

    def _record_of(self, path: str) -> Path:
        return self.files / hashlib.sha256(path.encode()).hexdigest()[:32]

    def entry(self, path: str) -> Entry | None:
        """The entry for a file that is still there as we wrote it."""
        record = self._record_of(path)
        if not (record.exists() and (self.root / path).exists()):
            return None
        entry = Entry(**json.loads(record.read_text()))
        return entry if entry.content == _content(self.root / path) else None

    def entries(self) -> list[Entry]:
        """All the files that are still there as we wrote them."""
        paths = sorted(json.loads(record.read_text())["path"] for record in self.files.glob("*"))
        return [entry for path in paths if (entry := self.entry(path))]

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        """A fresh name on the same file system. What a crash leaves there is cleared by the next run."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        path = self.scratch / uuid4().hex
        try:
            yield path
        finally:
            remove(path)

    def save(self, path: Path, record: dict[str, Any]) -> None:
        """Write a small JSON file of our own, whole or not at all."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with self.temporary() as temporary:
            temporary.write_text(json.dumps(record))
            temporary.replace(path)

    def adopt(self, source: Path, path: str, stamp: str) -> None:
        """Rename a finished file into place, in an order in which no crash leaves a stranger there."""
        target = self.root / path
        remove(target)
        self.save(self._record_of(path), asdict(Entry(path, stamp, _content(source))))
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)

    def sign_off(self, stamp: str, files: list[str], **timing: Any) -> None:
        """Record that the job with this stamp wrote all of its files."""
        self.save(self.receipts / stamp, {"files": files, **timing})

    def receipt(self, stamp: str) -> dict[str, Any] | None:
        """What `sign_off` recorded, if all of those files are still there from that job."""
        if not (self.receipts / stamp).exists():
            return None
        receipt: dict[str, Any] = json.loads((self.receipts / stamp).read_text())
        for path in receipt["files"]:
            if (
                not (self.root / path).exists()
                or json.loads(self._record_of(path).read_text())["stamp"] != stamp
            ):
                return None
        return receipt

    def set_aside(self, stamp: str) -> Path | None:
        """The folder that keeps the files of a job of earlier settings, if there is one."""
        return next(self.previous.glob(f"*/{stamp}"), None)
