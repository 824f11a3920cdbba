"""The memory and run time to ask of a cluster, estimated from the size of the input."""

from dataclasses import dataclass
from pathlib import Path

from genesieve.pipeline.plan import REPLICATES_PER_JOB, Plan

PACKING = 5  # how much a compressed text file grows when it is unpacked
BASE_MB = 1000  # Python, the libraries and the compiler
BASE_MINUTES = 10
MODEL_VARIANTS = 100_000  # held in memory for principal components and the mixed model


@dataclass(frozen=True)
class Size:
    """Rough dimensions, found without reading the data."""

    samples: float
    features: float
    cells: float


def _unpacked_bytes(path: Path) -> int:
    packed = path.suffix.lower() in (".gz", ".bgz", ".bcf", ".bgen", ".pgen", ".xlsx", ".h5ad")
    return path.stat().st_size * (PACKING if packed else 1)


def estimate_size(plan: Plan) -> Size:
    config = plan.config
    size = sum(map(_unpacked_bytes, config.data_files))
    if config.kind == "summary":
        return Size(1, size / 40, size / 40)
    sheets = [path for path in plan.inputs[config.kind] if path.suffix in (".fam", ".psam")] + config.samples
    samples = max(sheets[0].read_bytes().count(b"\n"), 10) if sheets else 100
    bytes_per_cell = 0.25 if config.kind == "genotypes" else 3 if config.kind == "counts" else 6
    return Size(samples, size / bytes_per_cell / samples, size / bytes_per_cell)


def estimate(plan: Plan, size: Size, rule: str) -> tuple[int, int]:
    """Megabytes and minutes for the first attempt at one job of ``rule``."""
    analyses = len(plan.config.analyses)
    memory, seconds = 400 * size.features, 2e-5 * size.features
    if plan.config.kind in ("expression", "counts"):
        if rule in ("ingest", "test", "select", "decide", "simulate", "report"):
            memory, seconds = memory + 40 * size.cells, seconds + 2e-6 * size.cells
    elif plan.config.kind == "genotypes":
        passes = {
            "convert": 50,
            "ingest": 1,
            "checksum": 2,
            "prepare": 5,
            "select": 30,
            "decide": 10,
            "simulate": 30,
        }
        seconds += 1e-9 * size.cells * passes.get(rule, 0)
        if rule in ("prepare", "select", "simulate"):
            model = size.samples * min(size.features, MODEL_VARIANTS)
            memory, seconds = memory + model / 4 + 8000 * size.samples + 2e9, seconds + 3e-7 * model
        elif rule == "scan":
            memory += analyses * (200 * size.features / plan.chunks + 2000 * size.samples) + 1e9
            seconds += 5e-9 * analyses * size.cells / plan.chunks
    if rule == "simulate":
        seconds *= REPLICATES_PER_JOB
    return BASE_MB + round(memory / 2**20), BASE_MINUTES + round(seconds / 60)
