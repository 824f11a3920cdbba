from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def stored():
    return lambda name: pd.read_csv(Path(__file__).parents[1] / "data" / "selection" / name, sep="\t")


@pytest.fixture(scope="session")
def study(stored):
    """80 samples: 10 correlated features, then a table with y, case and age."""
    table = stored("study.tsv")
    return table.filter(like="x").to_numpy(), table


@pytest.fixture
def rng():
    return np.random.default_rng(1)
