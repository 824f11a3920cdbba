"""Reading and writing the output folder."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from genesieve import __version__
from genesieve.errors import InputError
from genesieve.tables.facts import Facts, to_json
from genesieve.tables.ledger import Ledger
from genesieve.tables.schema import Table

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

FORMAT_VERSION = 1


class Results:
    """An output folder. ``Results(Path("results")).read(STATISTICS, "cd8")`` opens one of its tables."""

    def __init__(self, root: Path, *, stamp: str = "", settings: Facts | None = None) -> None:
        self.root = root
        self.ledger = Ledger(root)
        self.written: list[str] = []
        self._stamp = stamp
        self._settings = settings or {}

    def path(self, table: Table, analysis: str | None = None) -> Path:
        return self.root / table.path.format(analysis=analysis)

    def facts(self, table: Table, analysis: str | None = None) -> Facts:
        """What the step that wrote this table found."""
        import pyarrow.parquet as pq

        path = self.path(table, analysis)
        record = json.loads(pq.read_metadata(path).metadata[b"genesieve"])
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by genesieve {record['version']}. Upgrade to read it.")
        facts: Facts = record["facts"]
        return facts

    def read_arrow(
        self, table: Table, analysis: str | None = None, columns: list[str] | None = None
    ) -> "pa.Table":
        import pyarrow.parquet as pq

        self.facts(table, analysis)  # refuses a later format
        with pq.ParquetFile(self.path(table, analysis)) as file:
            return file.read(columns)

    def read(
        self, table: Table, analysis: str | None = None, columns: list[str] | None = None
    ) -> "pd.DataFrame":
        return self.read_arrow(table, analysis, columns).to_pandas(split_blocks=True, self_destruct=True)

    def write(
        self,
        table: Table,
        frame: "pd.DataFrame | pa.Table",
        analysis: str | None = None,
        facts: Facts | None = None,
    ) -> None:
        """Write a table with its declared types, its format version, its settings and its facts."""
        with self.appending(table, analysis, facts) as append:
            append(frame)

    @contextmanager
    def appending(
        self, table: Table, analysis: str | None = None, facts: Facts | None = None
    ) -> Iterator[Callable[["pd.DataFrame | pa.Table"], None]]:
        """As `write`, for a table that comes in one or more batches. Yields the function that takes them."""
        import pyarrow.parquet as pq

        record = {"format_version": FORMAT_VERSION, "version": __version__, "settings": self._settings}
        metadata = {"genesieve": to_json(record | {"facts": facts or {}})}
        options = {
            "compression": "none" if table.plain else "snappy",
            "use_dictionary": False,
            "write_statistics": False,
        }
        with self.writing(self.path(table, analysis)) as path, ExitStack() as stack:
            writer = None

            def append(frame: "pd.DataFrame | pa.Table") -> None:
                nonlocal writer
                batch = _typed(table, frame).replace_schema_metadata(metadata)
                writer = writer or stack.enter_context(pq.ParquetWriter(path, batch.schema, **options))
                writer.write_table(batch)

            yield append

    @contextmanager
    def writing(self, path: Path | str) -> Iterator[Path]:
        """Yield a temporary name for a file or folder, which becomes ``path`` only if the block succeeds."""
        target = self.root / path
        relative = target.relative_to(self.root).as_posix()
        with self.ledger.temporary() as temporary:
            yield temporary
            if target.exists() and not self.ledger.entry(relative):
                raise not_ours(target)
            self.ledger.adopt(temporary, relative, self._stamp)
        self.written.append(relative)


def not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by genesieve, or has been changed since, and this run would replace it. "
        "Move or delete it, or choose another outdir."
    )


def _typed(table: Table, frame: "pd.DataFrame | pa.Table") -> "pa.Table":
    """Declared columns first, in their order and types; NaN becomes null."""
    import pyarrow as pa

    if isinstance(frame, pa.Table):
        given = dict(zip(frame.column_names, frame.columns, strict=True))
    else:
        given = {name: pa.array(values, from_pandas=True) for name, values in frame.items()}
    declared = {
        column.name: given.pop(column.name).cast(column.type)
        for column in table.columns
        if column.name in given or not column.optional
    }
    return pa.table(declared | given)
