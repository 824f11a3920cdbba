"""Starting Snakemake on a plan."""

import json
import os
import signal
import sys
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from importlib.util import find_spec
from pathlib import Path

import yaml

from genesieve.cli.terminal import JobProgress, print_summary
from genesieve.config import dump_config
from genesieve.errors import InputError
from genesieve.pipeline.execution import FAULT
from genesieve.pipeline.inputs import BUNDLED
from genesieve.pipeline.outdir import claim, is_claimed, release, reserve
from genesieve.pipeline.plan import Plan, Task
from genesieve.pipeline.rules import REQUEST
from genesieve.pipeline.worker import forked_worker
from genesieve.tables.ledger import STATE

LOG = Path(STATE, "logs", "snakemake.log")


def pending(plan: Plan, until: str) -> list[Task]:
    return [task for task in plan.wanted(until) if not plan.is_done(task)]


def list_jobs(plan: Plan, until: str = "report") -> None:
    tasks = pending(plan, until)
    print(f"A run would do {len(tasks)} jobs in {plan.config.outdir}:" if tasks else "Nothing to do.")
    for task in tasks:
        print(f"  {task.label:<24} {', '.join(task.outputs)}")


def run(plan: Plan, *, until: str = "report", cores: int, profile: str = "local", flags: list[str]) -> int:
    """Bring the output folder up to date, and return the exit status."""
    outdir = plan.config.outdir
    arguments = [*_profile_flags(profile, cores), *flags]
    # A flag may ask Snakemake for something other than a run. If it does run, it claims the folder itself.
    (reserve if flags else claim)(plan)
    if flags or pending(plan, until):
        (outdir / FAULT).unlink(missing_ok=True)
        if _snakemake(plan, until, cores if profile == "local" else None, arguments):
            return _report_failure(plan)
    else:
        print("Nothing to do: the results are up to date.", file=sys.stderr)
    if flags and (not is_claimed(plan) or pending(plan, until)):
        print((outdir / LOG).read_text("utf-8"), end="")
        return 0
    if pending(plan, until):
        raise InputError("An input changed while the run was going. Run the same command again.")
    release(plan)
    print_summary(plan, until)
    _mention_earlier_results(plan)
    return 0


def _mention_earlier_results(plan: Plan) -> None:
    if any(plan.ledger.previous.glob("*/*")):
        print(
            f"Results of other settings are kept in {plan.ledger.previous}. Running their config brings "
            "them back; to see both, give each config its own outdir.",
            file=sys.stderr,
        )


def _profile_flags(profile: str, cores: int) -> list[str]:
    if profile == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
        raise InputError(
            "--profile slurm needs the extra 'slurm': pip install snakemake-executor-plugin-slurm"
        )
    bundled = BUNDLED / "workflow" / "profiles" / profile
    found = next((path.absolute() for path in (bundled, Path(profile)) if path.exists()), profile)
    # On a cluster the cores are those of the submitting node; they do not limit the jobs.
    return ["--profile", str(found), "--cores" if profile == "local" else "--local-cores", str(cores)]


def _stop_now(*_: object) -> None:
    """Snakemake would wait for the running job. Every file is written whole or not at all, so we need not."""
    os.write(2, b"\nStopped. The same command finishes the work.\n")
    os._exit(1)


def _snakemake(plan: Plan, until: str, cores: int | None, arguments: list[str]) -> bool:
    """Run Snakemake in this process, with its chatter in a log file. True if it failed.

    ``cores`` is None under a profile that sizes its own jobs.
    """
    outdir, tasks = plan.config.outdir, pending(plan, until)
    # Cluster jobs read this copy, so the user may edit the config while they wait.
    request = Path(STATE, "request.json")
    asked = {"source": str(plan.source), "calibrate": plan.calibrated, "until": until, "cores": cores}
    plan.ledger.save(outdir / request, yaml.safe_load(dump_config(plan.config)) | {REQUEST: asked})
    snakefile = BUNDLED / "workflow" / "Snakefile"
    (outdir / LOG).parent.mkdir(exist_ok=True)
    if not os.access(Path.home(), os.W_OK):  # Snakemake and numba keep their caches there
        os.environ.setdefault("XDG_CACHE_HOME", str(outdir / STATE / "cache"))
    with ExitStack() as stack:
        terminal = stack.enter_context(JobProgress(len(tasks)))
        stack.enter_context(chdir(outdir))
        log = stack.enter_context(LOG.open("w", buffering=1, encoding="utf-8"))
        stack.enter_context(redirect_stdout(log))
        stack.enter_context(redirect_stderr(log))
        if cores and not any(flag.startswith(("--executor", "-e")) for flag in arguments):
            signal.signal(signal.SIGINT, _stop_now)
            if cores > 1:
                stack.enter_context(forked_worker(plan, tasks, cores))
        import snakemake.cli

        terminal.follow_snakemake()
        try:
            snakemake.cli.main(["--configfile", str(request), "--snakefile", str(snakefile), *arguments])
        except SystemExit as ending:
            return bool(ending.code)
    return False


def _report_failure(plan: Plan) -> int:
    outdir = plan.config.outdir
    if (outdir / FAULT).exists():
        fault = json.loads((outdir / FAULT).read_text())
    else:
        last_lines = "\n".join((outdir / LOG).read_text("utf-8").splitlines()[-8:])
        fault = {"status": 1, "message": f"Snakemake stopped. Its log, {outdir / LOG}, ends:\n{last_lines}"}
    print(f"Error: {fault['message']}", file=sys.stderr)
    _mention_earlier_results(plan)
    return int(fault["status"])
