import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from genesieve.errors import InputError
from genesieve.tables import Results, Z

FRAME = pd.DataFrame({"z": [1.5, np.nan, 0.0], "feature": ["001", "NA", "1e5"]})


def test_write__stores_text_ids_nulls_settings_and_facts(tmp_path):
    results = Results(tmp_path, settings={"fdr": 0.1})
    results.write(Z, FRAME, "a", {"n": np.int64(3), "df": np.inf})
    stored = pq.read_table(tmp_path / "a/z.parquet")
    assert stored.to_pydict() == {"feature": ["001", "NA", "1e5"], "z": [1.5, None, 0.0]}
    record = json.loads(stored.schema.metadata[b"genesieve"])
    assert (record["format_version"], record["settings"]) == (1, {"fdr": 0.1})
    assert results.facts(Z, "a") == {"n": 3, "df": None}


def test_appending__leaves_nothing_after_a_failure(tmp_path):
    results = Results(tmp_path)
    with pytest.raises(ZeroDivisionError), results.appending(Z, "a") as append:
        append(FRAME)
        append(1 / 0)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_writing__spares_a_file_that_the_user_has_changed(tmp_path):
    results = Results(tmp_path)
    for text in ("first", "second"):
        with results.writing("notes.txt") as path:
            path.write_text(text)
    (tmp_path / "notes.txt").write_text("edited")
    with pytest.raises(InputError, match="has been changed"), results.writing("notes.txt") as path:
        path.write_text("third")
    assert (tmp_path / "notes.txt").read_text() == "edited"


def test_read__refuses_a_later_format(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("genesieve.tables.results.FORMAT_VERSION", 2)
        Results(tmp_path).write(Z, FRAME, "a")
    with pytest.raises(InputError, match="Upgrade"):
        Results(tmp_path).read(Z, "a")
