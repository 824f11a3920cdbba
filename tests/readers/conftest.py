from functools import partial

import pytest

from tests.readers import forms


@pytest.fixture
def read(tmp_path):
    return partial(forms.read, tmp_path)


@pytest.fixture
def save(tmp_path):
    return lambda name, content: forms.save(tmp_path / name, content)
