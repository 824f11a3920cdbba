"""The record of a run: what it read, with which software and settings, and how long each job took."""

import platform
import re
from importlib.metadata import requires, version
from pathlib import Path

import pandas as pd

from genesieve import __version__
from genesieve.config import dump_config
from genesieve.parallel import thread_map
from genesieve.steps.job import Job
from genesieve.tables import CHECKSUMS, FORMAT_VERSION, to_json
from genesieve.tables.ledger import sha256


def checksum(job: Job, inputs: dict[str, list[Path]]) -> None:
    """A job of its own, so that no result waits for a second reading of the genotypes."""
    paths = [path for files in inputs.values() for path in files]
    sizes = [path.stat().st_size for path in paths]
    job.write(CHECKSUMS, pd.DataFrame({"bytes": sizes, "sha256": thread_map(sha256, paths, job.threads)}))


def provenance(job: Job, inputs: dict[str, list[Path]], seconds: dict[str, float], save_config: bool) -> None:
    files = [{"key": key, "path": str(path)} for key, paths in inputs.items() for path in paths]
    sums = job.read(CHECKSUMS).to_dict("records")
    libraries = [re.split(r"[^\w.-]", line)[0] for line in requires("genesieve") or [] if "extra" not in line]
    record = {
        "format_version": FORMAT_VERSION,
        "versions": {"genesieve": __version__, "python": platform.python_version()}
        | {library: version(library) for library in libraries},
        "platform": f"{platform.system()} {platform.machine()}",
        "seed": job.config.seed,
        "inputs": [file | digest for file, digest in zip(files, sums, strict=True)],
        "seconds": seconds,
    }
    if save_config:
        with job.results.writing("config.yaml") as path:
            path.write_text(dump_config(job.config))
    with job.results.writing("provenance.json") as path:
        path.write_text(to_json(record, indent=2) + "\n")
