"""BCF files, through cyvcf2."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
from numpy.typing import NDArray

from genesieve.errors import InputError
from genesieve.readers.reading import Reading
from genesieve.readers.tabular.text import check_bgzip_end
from genesieve.readers.variants.calls import (
    BLOCK_CALLS,
    Calls,
    FieldTally,
    GenotypeFile,
    by_allele,
    library_faults,
    named_samples,
    variant_table,
)

_NO_ALLELE = -2  # where a haploid call would have its second
_ROUNDING = 0.005


def _decode(record: Any, n_samples: int, path: Path, field: str) -> tuple[NDArray[np.float32], FieldTally]:
    """Alternative alleles x samples, by the rules of the VCF reader."""
    n_alt, keys = len(record.ALT), record.FORMAT
    with_ds = "DS" in keys and field != "gt"
    where = f"{path}, the record at {record.CHROM}:{record.POS},"
    if "GT" not in keys and not with_ds:
        raise InputError(f"{where} has no genotypes that can be read. Add GT, or remove such records.")
    alleles = record.genotype.array().T[:-1] if "GT" in keys else np.full((1, n_samples), -1)
    if len(alleles) > 2 or alleles.max() > n_alt:
        raise InputError(f"{where} has a GT that is not one or two of its alleles. Correct or remove it.")
    first, second = np.ascontiguousarray(alleles[[0, -1]])
    haploid = (first >= 0) & ((second == _NO_ALLELE) | (len(alleles) == 1))
    if has_haploid := haploid.any():
        second = np.where(haploid, first, second)
    alts = np.arange(1, max(n_alt, 1) + 1, dtype=first.dtype)[:, None]
    counts = ((first == alts).view(np.uint8) + (second == alts)).astype(np.float32)
    from_gt = (first | second) >= 0
    counts[:, ~from_gt] = np.nan
    if with_ds and len(dosages := record.format("DS").T * (1 + haploid)) >= len(counts):
        dosages = dosages[: len(counts)]
        if ((dosages < 0) | (dosages > 2 + _ROUNDING)).any():
            raise InputError(
                f"{where} has a DS that is not from 0 to 2 (0 to 1 if haploid). Correct or remove it."
            )
        given = ~np.isnan(dosages).any(axis=0)
        counts[:, given] = np.minimum(dosages[:, given], 2)
        from_gt &= ~given
    return counts, FieldTally(with_ds, not with_ds or bool(from_gt.any()), bool(has_haploid), n_alt > 1)


def open_genotypes(path: Path, reading: Reading) -> GenotypeFile:
    """The effect allele is ALT."""
    check_bgzip_end(path)
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    with library_faults(path):
        file = cyvcf2.VCF(str(path), threads=reading.threads)
        ids = file.samples

    def calls() -> Iterator[Calls]:
        total = FieldTally()
        with library_faults(path):
            while records := list(islice(file, 1 + min(BLOCK_CALLS // len(ids), 10_000))):
                counts, tallies = zip(
                    *(_decode(record, len(ids), path, reading.options.genotype_field) for record in records),
                    strict=True,
                )
                total = sum(tallies, total)
                fields = [
                    (r.ID or ".", r.CHROM, r.POS, ",".join(r.ALT) or ".", r.REF, r.FILTER or "PASS")
                    for r in records
                ]
                yield Calls(by_allele(variant_table(*zip(*fields, strict=True))), np.concatenate(counts))
        file.close()
        total.report(path, reading)

    return GenotypeFile(named_samples(path, ids), calls())
