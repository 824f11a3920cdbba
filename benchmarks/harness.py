"""Timing a command or a call, with its peak memory."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

CORES = 2
PEERS = Path(__file__).parent / "peers"
EXAMPLES = Path(__file__).parents[1] / "examples"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None
    output: str = ""

    def scaled(self, factor: float) -> "Timing":
        """For a peer that was timed on a part of the input."""
        return Timing(self.seconds * factor, self.peak_mb, self.output)


@dataclass(frozen=True)
class Row:
    """One line of the results. Rows with the same feature and route are compared for growth."""

    feature: str
    route: str  # "CLI" or "API"
    size: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None


def scratch(name: str) -> Path:
    """A folder for generated data, kept between runs. GENESIEVE_SCRATCH moves it."""
    folder = Path(os.environ.get("GENESIEVE_SCRATCH", Path(__file__).parent / "scratch")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def time_command(
    command: Sequence[str | Path],
    *,
    env: dict[str, str] | None = None,
    repeats: int = 1,
    before: Callable[[], object] = lambda: None,
) -> Timing:
    """Best wall time of a whole process. GNU time gives its peak memory, without that of this process."""
    timings = []
    for _ in range(repeats):
        before()
        with tempfile.NamedTemporaryFile("r") as memory:
            start = time.perf_counter()
            done = subprocess.run(
                ["time", "-f", "%M", "-o", memory.name, *map(str, command)],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | (env or {}),
                capture_output=True,
                text=True,
            )
            seconds = time.perf_counter() - start
            if done.returncode:
                raise RuntimeError(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
            timings.append(Timing(seconds, int(memory.read()) / 1024, done.stdout))
    return min(timings, key=lambda timing: timing.seconds)


def time_call(function: Callable[[], object], *, repeats: int = 1) -> Timing:
    """Best wall time of a call. A first, untimed call loads the code and traces the memory it allocates."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return Timing(min(times), peak / 2**20)


def genesieve_run(
    config: dict[str, Any], outdir: Path, *flags: str, repeats: int = 1, command: str = "run"
) -> Timing:
    """Time the whole command from an empty ``outdir``. Paths in ``config`` must be absolute."""
    path = outdir.with_name(outdir.name + ".yaml")
    path.write_text(yaml.dump(_plain(config | {"outdir": outdir})))
    return time_command(
        [sys.executable, "-m", "genesieve", command, path, "--cores", str(CORES), *flags],
        repeats=repeats,
        before=lambda: shutil.rmtree(outdir, ignore_errors=True),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
