"""The record of which files in an output folder are ours, and of the settings that each was made with."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

STATE = ".genesieve"
SMALL_FILE = 32 << 20  # bytes that can be hashed without anyone noticing


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Entry:
    """One file that a job wrote."""

    path: str  # relative to the output folder
    stamp: str  # digest of the code, inputs and settings behind it
    content: str  # tells our file from one that the user has since put in its place


def _content(path: Path) -> str:
    if path.is_dir():
        return "folder"
    size = path.stat().st_size
    return sha256(path) if size < SMALL_FILE else f"{size} bytes"


class Ledger:
    """One small file per entry, so that jobs on different nodes never write to the same one."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = root / STATE / "ledger"
        self.scratch = root / STATE / "unfinished"

    def _file(self, path: str) -> Path:
        return self.folder / hashlib.sha256(path.encode()).hexdigest()[:32]

    def entry(self, path: str) -> Entry | None:
        """The entry for a file that is still there as we wrote it."""
        file = self._file(path)
        if not (file.exists() and (self.root / path).exists()):
            return None
        entry = Entry(**json.loads(file.read_text()))
        return entry if entry.content == _content(self.root / path) else None

    def entries(self) -> list[Entry]:
        """All the files that are still there as we wrote them."""
        paths = sorted(json.loads(file.read_text())["path"] for file in self.folder.glob("*"))
        return [entry for path in paths if (entry := self.entry(path))]

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        """A fresh name on the same file system. What a crash leaves there is cleared by the next run."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        yield self.scratch / uuid4().hex

    def adopt(self, source: Path, path: str, stamp: str) -> None:
        """Rename a finished file into place. The entry comes first, so that no crash leaves a stranger."""
        target = self.root / path
        for folder in (self.folder, target.parent):
            folder.mkdir(parents=True, exist_ok=True)
        with self.temporary() as record:
            record.write_text(json.dumps(asdict(Entry(path, stamp, _content(source)))))
            record.replace(self._file(path))
        source.replace(target)
