"""VCF files, plain or compressed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from genesieve.arrays import Ints
from genesieve.errors import InputError, examples
from genesieve.genotypes.packing import packed_width
from genesieve.parallel import thread_stream
from genesieve.readers.reading import Reading
from genesieve.readers.tabular.decimals import strings
from genesieve.readers.tabular.text import Block, first_bytes, last_bytes, open_text
from genesieve.readers.variants import vcf_kernels as kernels
from genesieve.readers.variants.calls import (
    HAPLOID_NOTE,
    MULTIALLELIC_NOTE,
    Calls,
    GenotypeFile,
    by_allele,
    named_samples,
    variant_table,
)

_CHROM, _POS, _ID, _REF, _ALT, _FILTER, _FORMAT = 0, 1, 2, 3, 4, 6, 8
_FAULTS = {
    kernels.BAD_GT: "has a GT that is not one or two of this record's alleles",
    kernels.BAD_DS: "has a DS that is not a number from 0 to 2 (0 to 1 if haploid)",
}


@dataclass(frozen=True)
class _Tally:
    """Counts of the records of a VCF, by how they were read."""

    with_ds: int = 0
    from_gt: int = 0
    haploid: int = 0
    multiallelic: int = 0

    def __add__(self, other: "_Tally") -> "_Tally":
        return _Tally(*(own + vars(other)[name] for name, own in vars(self).items()))

    def report(self, path: Path, reading: Reading) -> None:
        if reading.options.genotype_field == "ds" and not self.with_ds:
            raise InputError(
                f"{path} has no DS field, which `input.genotype_field` asks for. Set it to `gt`."
            )
        sentence = f"Genotypes were read from the {'dosages (DS)' if self.with_ds else 'hard calls (GT)'}."
        reading.notes.append(sentence)
        reading.methods.append(sentence)
        if self.with_ds and self.from_gt:
            reading.notes.append(
                f"{self.from_gt:,} records of {path.name} lack some or all DS; GT was used there."
            )
        if self.haploid:
            reading.notes.append(HAPLOID_NOTE)
        if self.multiallelic:
            reading.notes.append(MULTIALLELIC_NOTE)


@dataclass(frozen=True)
class _Parser:
    path: Path
    samples: list[str]
    field: str  # auto, gt or ds

    def parse(self, block: Block) -> tuple[Calls, _Tally] | None:
        data = np.frombuffer(block.data, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        starts = np.concatenate([[0], ends[:-1] + 1])
        lines = np.flatnonzero(ends > starts)
        if not lines.size:
            return None
        starts, ends, lines = starts[lines], ends[lines], lines + block.first_line
        edges = kernels.find_fields(data, starts, ends)
        if (short := edges[:, -1] == 0).any():
            raise self._uneven(lines[short][0])
        try:
            fixed = {
                field: strings(data, edges[:, field], edges[:, field + 1] - 1)
                for field in (_CHROM, _POS, _ID, _REF, _ALT, _FILTER, _FORMAT)
            }
            pos = fixed[_POS].cast(pa.int64())
        except pa.ArrowInvalid as error:
            raise InputError(
                f"{self.path}, lines {lines[0]:,} to {lines[-1]:,}: a damaged position or name ({error})."
            ) from None
        alt = fixed[_ALT]
        n_alt = np.asarray(pc.count_substring(alt, ",")) + np.asarray(pc.not_equal(alt, "."))
        records = np.column_stack([edges[:, -1], ends, n_alt, self._subfields(fixed[_FORMAT], lines)])
        variants = by_allele(variant_table(fixed[_ID], fixed[_CHROM], pos, alt, fixed[_REF], fixed[_FILTER]))
        tally = np.zeros(5, np.int64)
        with_ds = int(np.count_nonzero(records[:, kernels.DS_AT] >= 0))
        values: np.ndarray
        if with_ds:
            values = np.empty((len(variants), len(self.samples)), np.float32)
            kernels.decode_dosages(data, records, values, tally)
        else:
            values = np.empty((len(variants), packed_width(len(self.samples))), np.uint8)
            kernels.decode_calls(data, records, len(self.samples), values, tally)
            tally[kernels.FROM_GT] = len(records)
        if tally[kernels.FAULT]:
            record = tally[kernels.RECORD]
            raise self._fault(block.data[starts[record] : ends[record]], lines[record], tally)
        counts = _Tally(
            with_ds, int(tally[kernels.FROM_GT]), int(tally[kernels.HAPLOID]), int((n_alt > 1).sum())
        )
        return Calls(variants, values), counts

    def _subfields(self, formats: pa.Array, lines: Ints) -> Ints:
        """For each record the places of GT and DS in its FORMAT, -1 for one that is absent or unwanted."""
        coded = formats.dictionary_encode()
        wanted = ["GT", "" if self.field == "gt" else "DS"]
        keys = [text.split(":") for text in coded.dictionary.to_pylist()]
        places = np.array([[own.index(key) if key and key in own else -1 for key in wanted] for own in keys])
        places = places[np.asarray(coded.indices)]
        if (lacking := places.max(axis=1) < 0).any():
            raise InputError(
                f"{self.path}, line {lines[lacking][0]:,}: the FORMAT "
                f"{examples(formats.filter(lacking), 1)} has no {' or '.join(filter(None, wanted))}. Add "
                "genotypes, or remove such records."
            )
        return np.asarray(places, np.int64)

    def _uneven(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line:,}: the record does not have 9 fields and one for each of the "
            f"{len(self.samples):,} samples, parted by tabs. The file is cut short or damaged."
        )

    def _fault(self, record: bytes, line: int, tally: Ints) -> InputError:
        cells = record.decode(errors="replace").split("\t")[kernels.FIXED_FIELDS :]
        if tally[kernels.FAULT] == kernels.UNEVEN or len(cells) != len(self.samples):
            return self._uneven(line)
        sample = tally[kernels.SAMPLE]
        return InputError(
            f"{self.path}, line {line:,}: the sample {self.samples[sample]!r} "
            f"{_FAULTS[tally[kernels.FAULT]]}: {examples([cells[sample]])}. Correct or remove the record."
        )


def open_genotypes(path: Path, reading: Reading) -> GenotypeFile:
    """The effect allele is ALT."""
    text = open_text(path)
    if first_bytes(path, 1) == b"#" and last_bytes(path, 1) != b"\n":
        raise InputError(f"{path} is cut short: its last line has no line end, which a VCF must have.")
    skip, header = text.first_below("##")
    if not header.startswith("#CHROM\t"):
        raise InputError(
            f"{path} is not a VCF, or is cut short: no tab-separated #CHROM line follows its ## lines."
        )
    ids = header.rstrip("\t").split("\t")[kernels.FIXED_FIELDS :]
    return parse_records(path, ids, text.blocks(skip + 1, quoted=False), reading)


def parse_records(path: Path, ids: list[str], blocks: Iterator[Block], reading: Reading) -> GenotypeFile:
    """The genotypes in the data lines of a VCF with the samples `ids`."""
    parser = _Parser(path, ids, reading.options.genotype_field)

    def calls() -> Iterator[Calls]:
        total = _Tally()
        for block, tally in filter(None, thread_stream(parser.parse, blocks, reading.threads)):
            total += tally
            yield block
        total.report(path, reading)

    return GenotypeFile(named_samples(path, ids), calls())
