"""BCF files. cyvcf2 prints their records, so that one parser holds the rules for them and for VCF."""

from collections.abc import Iterator
from pathlib import Path

import cyvcf2

from genesieve.readers.reading import Reading
from genesieve.readers.tabular.text import BLOCK_BYTES, Block, check_bgzip_end
from genesieve.readers.variants.calls import GenotypeFile, library_faults
from genesieve.readers.variants.vcf import parse_records


def _printed(file: cyvcf2.VCF, path: Path) -> Iterator[Block]:
    """Blocks of records, numbered as the lines that `bcftools view --no-version` prints."""
    with library_faults(path):
        line, size, records = file.raw_header.count("\n") + 1, 0, []
        for record in file:
            records.append(str(record))
            size += len(records[-1])
            if size >= BLOCK_BYTES:
                yield Block("".join(records).encode(), line, len(records))
                line, size, records = line + len(records), 0, []
    file.close()
    yield Block("".join(records).encode(), line, len(records))


def open_genotypes(path: Path, reading: Reading) -> GenotypeFile:
    """The effect allele is ALT."""
    check_bgzip_end(path)
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    with library_faults(path):
        file = cyvcf2.VCF(str(path))
        return parse_records(path, file.samples, _printed(file, path), reading)
