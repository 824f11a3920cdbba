"""The methods paragraph of one analysis, and the papers that it cites."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from genesieve import __version__
from genesieve.config import Config

LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "pandas": "pandas"}


def paragraph(sentences: list[str], config: Config) -> str:
    """The steps' own sentences, then the software and the seed."""
    return " ".join([*sentences, f"The analysis used {_software()}, with random seed {config.seed}."])


@cache
def _software() -> str:
    libraries = ", ".join(f"{label} {version(name)}" for name, label in LIBRARIES.items())
    return (
        f"genesieve {__version__} (Python {platform.python_version()}, {libraries}) "
        f"under Snakemake {version('snakemake')} (Mölder et al. 2021)"
    )


def references(text: str) -> list[str]:
    """The entries of references.txt that ``text`` cites, with the year in brackets or not."""
    entries = Path(__file__).with_name("references.txt").read_text(encoding="utf-8").splitlines()
    unbracketed = text.replace("(", "")
    return [entry for entry in entries if entry.split(")")[0].replace("(", "") in unbracketed]
