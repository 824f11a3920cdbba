"""Regenerate tests/data/structure with GEMMA 0.98.5 and PLINK 2: `python scripts/references/structure.py`."""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[2]
MOUSE, EUROPE = ROOT / "examples/mouse", ROOT / "examples/europe"
TARGET = ROOT / "tests/data/structure"


def run(folder: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def gemma(folder: Path) -> pd.DataFrame:
    """The Wald test of CD8 under the centred kinship of all placed, common variants."""
    run(
        folder,
        *("plink2", "--bfile", MOUSE / "mouse", "--pheno", MOUSE / "phenotypes.tsv", "--pheno-name", "CD8"),
        *("--nonfounders", "--require-pheno", "CD8", "--maf", "0.01", "--make-bed", "--out", "cd8"),
    )
    run(folder, "gemma", "-bfile", "cd8", "-gk", "1", "-o", "kinship")
    run(folder, "gemma", "-bfile", "cd8", "-k", "output/kinship.cXX.txt", "-lmm", "1", "-o", "cd8")
    return pd.read_csv(folder / "output/cd8.assoc.txt", sep="\t")[["rs", "beta", "p_wald"]]


def king(folder: Path) -> pd.DataFrame:
    """Close pairs from the first 8,000 variants, about the most that the search uses."""
    names = pd.read_csv(EUROPE / "eur.bim", sep=r"\s+", header=None)[1]
    names[:8000].to_csv(folder / "first.txt", header=False, index=False)
    run(
        folder,
        *("plink2", "--bfile", EUROPE / "eur", "--extract", "first.txt"),
        *("--make-king-table", "--king-table-filter", "0.08", "--out", "king"),
    )
    return pd.read_csv(folder / "king.kin0", sep="\t")[["IID1", "IID2", "KINSHIP"]]


def components(folder: Path) -> pd.DataFrame:
    """The exact components of every fifth variant."""
    names = pd.read_csv(MOUSE / "mouse.bim", sep=r"\s+", header=None)[1]
    names[::5].to_csv(folder / "fifth.txt", header=False, index=False)
    run(
        folder,
        *("plink2", "--bfile", MOUSE / "mouse", "--extract", "fifth.txt", "--nonfounders", "--maf", "0.05"),
        *("--pca", "3", "--out", "pca"),
    )
    return pd.read_csv(folder / "pca.eigenvec", sep="\t")[["PC1", "PC2", "PC3"]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for peer in (gemma, king, components):
            compression = {"method": "gzip", "mtime": 0}
            table = peer(Path(scratch))
            table.to_csv(TARGET / f"{peer.__name__}.tsv.gz", sep="\t", index=False, compression=compression)
