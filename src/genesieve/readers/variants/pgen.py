"""PLINK 2's .pgen files, through pgenlib."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pgenlib
import pyarrow.compute as pc

from genesieve.parallel import blocks
from genesieve.readers.reading import Reading
from genesieve.readers.sheets import read_sheet
from genesieve.readers.variants.calls import (
    BLOCK_CALLS,
    MULTIALLELIC_NOTE,
    Calls,
    GenotypeFile,
    by_allele,
    library_faults,
)
from genesieve.readers.variants.plink import beside, read_variants, with_sample_ids


def open_genotypes(path: Path, reading: Reading) -> GenotypeFile:
    """The effect allele is ALT. Dosages are read where the file has them."""
    samples = with_sample_ids(read_sheet(beside(path, ".psam", ".fam"), reading))
    n_samples = len(samples.cells)

    def calls() -> Iterator[Calls]:
        records = read_variants(beside(path, ".pvar", ".pvar.zst", ".bim"), reading)
        n_alt = np.asarray(pc.count_substring(records["effect_allele"], ",")) + 1
        offsets = None
        if n_alt.max() > 1:
            offsets = np.concatenate([[0], np.cumsum(n_alt + 1)]).astype(np.uintp)
            reading.notes.append(MULTIALLELIC_NOTE)
        with (
            library_faults(path),
            pgenlib.PgenReader(
                os.fsencode(path), n_samples, len(records), allele_idx_offsets=offsets
            ) as file,
        ):
            for part in blocks(len(records), 1 + BLOCK_CALLS // n_samples):
                dosages = np.empty((n_alt[part].sum(), n_samples), np.float32)
                if len(dosages) == part.stop - part.start:
                    file.read_dosages_range(part.start, part.stop, dosages)
                else:
                    alleles = ((i, alt + 1) for i in range(part.start, part.stop) for alt in range(n_alt[i]))
                    for row, (record, allele) in zip(dosages, alleles, strict=True):
                        file.read_dosages(record, row, allele)
                dosages[dosages < 0] = np.nan
                yield Calls(by_allele(records[part]), dosages)

    return GenotypeFile(samples, calls())
