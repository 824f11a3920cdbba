"""Users' files in: tables, matrices, genotypes and summary statistics, joined into one `Study`."""

from genesieve.readers.study import Study, preview_study

__all__ = ["Study", "preview_study"]
