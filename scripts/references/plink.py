"""Rebuild tests/data/scan: a slice of the European example with calls removed, and PLINK 2's results on it.

Run it from the repository's root, with plink2 (v2.00a3.5) on the PATH.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from genesieve.genotypes import pack, unpack
from genesieve.genotypes.packing import BED_MAGIC

SOURCE, TARGET = Path("examples/europe"), Path("tests/data/scan")
EVERY = 135
REPORTS = {
    "PHENO1.glm.linear": {"OBS_CT": "n", "BETA": "effect", "SE": "se", "T_STAT": "statistic", "P": "p"},
    "case.glm.logistic": {"BETA": "logistic_effect", "SE": "logistic_se", "P": "logistic_p"},
    "case.glm.firth": {"BETA": "firth_effect", "SE": "firth_se"},
    "afreq": {"ALT_FREQS": "effect_allele_frequency"},
    "hardy": {"P": "hwe_p"},
}


def write_slice() -> None:
    """Every other variant loses up to 8% of its calls. Five variants drive a made-up binary trait."""
    rng = np.random.default_rng(1)
    fam = (SOURCE / "eur.fam").read_text()
    bim = (SOURCE / "eur.bim").read_text().splitlines(keepends=True)
    packed = np.fromfile(SOURCE / "eur.bed", np.uint8, offset=3).reshape(len(bim), -1)
    calls = unpack(packed[::EVERY], fam.count("\n"))
    liability = calls[1:50:10].sum(axis=0) + rng.logistic(size=calls.shape[1])
    calls[1::2][rng.random(calls[1::2].shape) < rng.uniform(0, 0.08, (len(calls) // 2, 1))] = np.nan
    (TARGET / "slice.bed").write_bytes(BED_MAGIC + pack(calls).tobytes())
    (TARGET / "slice.bim").write_text("".join(bim[::EVERY]))
    (TARGET / "slice.fam").write_text(fam)
    status = pd.Series(1 + (liability > np.quantile(liability, 0.7)), fam.split()[1::6])
    sheet = pd.read_csv(SOURCE / "phenotypes.tsv", sep="\t").drop(columns="PHENO2").dropna()
    sheet.assign(case=sheet["IID"].map(status)).to_csv(TARGET / "phenotypes.tsv", sep="\t", index=False)


def run_plink(out: Path) -> pd.DataFrame:
    sheet = TARGET / "phenotypes.tsv"
    common = f"plink2 --bfile {TARGET}/slice --keep {sheet} --nonfounders --threads 1 --out {out}"
    model = f"--pheno {sheet} --covar {sheet} --covar-name QCOV1,QCOV2,CAT_COV"
    model += " --glm hide-covar omit-ref cols=+beta"
    for flags in (
        f"--freq --hardy --pheno-name PHENO1,case {model} no-firth",
        f"--pheno-name case {model} firth",
    ):
        subprocess.run(f"{common} {flags}".split(), check=True, capture_output=True)
    tables = [
        pd.read_csv(f"{out}.{suffix}", sep="\t", index_col="ID")[list(columns)].rename(columns=columns)
        for suffix, columns in REPORTS.items()
    ]
    return pd.concat(tables, axis=1)


if __name__ == "__main__":
    TARGET.mkdir(parents=True, exist_ok=True)
    write_slice()
    with tempfile.TemporaryDirectory() as folder:
        run_plink(Path(folder) / "plink").to_csv(TARGET / "plink.tsv", sep="\t", index_label="feature")
