"""The methods paragraph of one analysis, and the papers that it cites."""

import platform
import re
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
    """The entries of references.txt that ``text`` cites by first author and year."""
    cited = []
    for entry in Path(__file__).with_name("references.txt").read_text(encoding="utf-8").splitlines():
        authors, year = re.split(r" \((\d{4})\)", entry)[:2]
        first = re.split(r",| and | et al", authors)[0]
        # The first author opens the citation, and no other year comes between it and this one.
        if first in text and re.search(rf"(?<!and ){re.escape(first)}\b[^\d;)]{{0,50}}{year}", text):
            cited.append(entry)
    return cited
