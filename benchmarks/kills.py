"""Kill runs at random moments, repeat the command, and compare the tables with an undisturbed run's.

Usage: python -m benchmarks.kills [KILLS]
"""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import CORES, EXAMPLES, scratch
from genesieve.tables.ledger import sha256


def table_checksums(outdir: Path) -> dict[str, str]:
    paths = [
        path for pattern in ("*/*.parquet", "*/*.tsv*", "*/summary.json") for path in outdir.glob(pattern)
    ]
    return {str(path.relative_to(outdir)): sha256(path) for path in paths}


def survivors(name: str, kills: int, rng: random.Random) -> int:
    outdir = scratch("kills") / name
    config = EXAMPLES.parent / "config" / f"{name}.yaml"
    command = [sys.executable, "-m", "genesieve", "run", config, "--outdir", outdir, "--cores", str(CORES)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    for _ in range(2):  # the first run may compile
        shutil.rmtree(outdir, ignore_errors=True)
        start = time.perf_counter()
        subprocess.run(command, check=True, **quiet)
    seconds, expected = time.perf_counter() - start, table_checksums(outdir)
    survived = 0
    for _ in range(kills):
        while True:
            shutil.rmtree(outdir, ignore_errors=True)
            with subprocess.Popen(command, **quiet) as victim:
                time.sleep(rng.uniform(0, seconds))
                victim.kill()
            if victim.returncode:
                break
        survived += subprocess.run(command, **quiet).returncode == 0 and table_checksums(outdir) == expected
    return survived


if __name__ == "__main__":
    each = int(sys.argv[1]) // 2 if len(sys.argv) > 1 else 25
    for example in ("leukaemia", "europe"):
        print(
            f"{example}: {survivors(example, each, random.Random(1))} of {each} ended in identical tables",
            flush=True,
        )
