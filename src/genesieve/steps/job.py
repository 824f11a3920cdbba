"""What a step is given."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from genesieve.config import Analysis, Config
from genesieve.tables import Facts, Results, Table

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


@dataclass(frozen=True)
class Job:
    """One run of one step: for the analysis ``name``, or for the whole study if that is empty."""

    config: Config
    results: Results
    name: str = ""
    threads: int = 1
    calibrated: bool = False  # whether each analysis has a current calibration table

    @property
    def analysis(self) -> Analysis:
        return self.config.analysis(self.name)

    def read(self, table: Table, columns: list[str] | None = None) -> "pd.DataFrame":
        return self.results.read(table, self.name, columns)

    def facts(self, table: Table) -> Facts:
        return self.results.facts(table, self.name)

    def write(self, table: Table, frame: "pd.DataFrame | pa.Table", facts: Facts | None = None) -> None:
        self.results.write(table, frame, self.name, facts)
