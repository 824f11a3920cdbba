"""Rebuild examples/ from Debian 12's r-bioc-all, gemma-doc and bolt-lmm-example. Needs Rscript with Biobase.

Usage: python scripts/build_examples.py ROOT OUT, where ROOT is / or a folder with the packages unpacked.
"""

import gzip
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd

EXPORT_ALL = """
suppressMessages(library(Biobase)); paths <- commandArgs(TRUE); load(paths[1])
b <- ALL[, ALL$BT %in% paste0("B", 1:4)]
save <- function(x, to) write.table(x, to, sep = "\\t", quote = FALSE, row.names = FALSE)
save(data.frame(feature = featureNames(b), round(exprs(b), 4), check.names = FALSE), gzfile(paths[2]))
sheet <- with(pData(b), data.frame(sample = sampleNames(b), stage = BT, mol_biol = mol.biol, sex, age))
save(sheet, paths[3])
"""


def save(table: pd.DataFrame, path: Path) -> None:
    table.round(4).to_csv(path, sep="\t", index=False, na_rep="NA", float_format="%.10g")


def leukaemia(root: Path, out: Path) -> None:
    source = root / "usr/lib/R/site-library/ALL/data/ALL.rda"
    paths = [source, out / "expression.tsv.gz", out / "samples.tsv"]
    subprocess.run(["Rscript", "-", *paths], input=EXPORT_ALL, text=True, check=True)


def mouse(root: Path, out: Path) -> None:
    source = root / "usr/share/doc/gemma/example"
    for suffix in ("bed", "bim"):
        packed = (source / f"mouse_hs1940.{suffix}.gz").read_bytes()
        (out / f"mouse.{suffix}").write_bytes(gzip.decompress(packed))
    fam = pd.read_csv(source / "mouse_hs1940.fam.gz", sep=r"\s+", header=None)
    fam.iloc[:, :5].assign(trait=-9).to_csv(out / "mouse.fam", sep="\t", header=False, index=False)
    columns = {0: "FID", 1: "IID", 5: "CD8", 10: "MCH", 4: "sex"}
    save(fam[list(columns)].rename(columns=columns), out / "phenotypes.tsv")


def europe(root: Path, out: Path) -> None:
    with tarfile.open(root / "usr/share/doc/bolt-lmm/examples/examples.tar.xz") as archive:
        for suffix in ("bed", "bim", "fam"):
            (out / f"eur.{suffix}").write_bytes(archive.extractfile(f"EUR_subset.{suffix}").read())
        first, second = (
            pd.read_csv(archive.extractfile(f"EUR_subset.{name}.covars"), sep=r"\s+", na_values=["-9"])
            for name in ("pheno", "pheno2")
        )
    table = first.rename(columns={"PHENO": "PHENO1"})
    table.insert(3, "PHENO2", table["IID"].map(second.set_index("IID")["PHENO"]))
    save(table, out / "phenotypes.tsv")


if __name__ == "__main__":
    for build in (leukaemia, mouse, europe):
        folder = Path(sys.argv[2], build.__name__)
        folder.mkdir(parents=True, exist_ok=True)
        build(Path(sys.argv[1]), folder)
