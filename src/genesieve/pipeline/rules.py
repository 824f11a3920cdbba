"""A plan in the terms of Snakemake's directives, so that the rule files hold no logic."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from genesieve.config import parse_config
from genesieve.config.loading import read_yaml
from genesieve.pipeline.outdir import claim, release
from genesieve.pipeline.plan import Plan, Task
from genesieve.pipeline.resources import Size, estimate, estimate_size
from genesieve.pipeline.worker import run_job
from genesieve.tables.ledger import STATE

REQUEST = "_request"  # the key under which the command line passes what is not config
BYTES_PER_THREAD = 1 << 27


class Rules:
    """The directives of each rule, for the config that ``workflow`` was started with."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self._workflow = workflow
        self._begun = False
        self.is_module = not workflow.modifier.is_main_snakefile()
        files = [] if self.is_module else workflow.config_settings.configfiles
        if files and REQUEST not in config:
            # Snakemake's own reading has already turned levels such as `no` and `01` into other things.
            config = {key: value for file in files for key, value in read_yaml(file).items()}
            config |= workflow.config_settings.config
        request = config.get(REQUEST, {"source": files[0] if files else None})
        source = request["source"] and Path(request["source"])
        settings = {key: value for key, value in config.items() if key != REQUEST}
        parsed = parse_config(settings, source.parent if source else Path(), source=str(source or "config"))
        self.plan = Plan(parsed, source=source, calibrate=request.get("calibrate", False))
        self.outdir = parsed.outdir
        self._until = request.get("until", "report")
        self._cores: int | None = request.get("cores")

    @cached_property
    def _prefix(self) -> str:
        """Empty in the output folder, which is the working directory unless this workflow is a module."""
        return "" if Path.cwd() == self.outdir.resolve() else f"{self.outdir}/"

    @cached_property
    def _size(self) -> Size:
        return estimate_size(self.plan)

    def has(self, rule: str) -> bool:
        return any(task.rule == rule for task in self.plan.tasks.values())

    def _first(self, rule: str) -> Task:
        return next(task for task in self.plan.tasks.values() if task.rule == rule)

    def _task(self, rule: str, wildcards: Any) -> Task:
        part = wildcards.get("part")
        return self.plan.task(rule, wildcards.get("analysis", ""), part and int(part))

    def _begin(self) -> None:
        """Claim the folder as Snakemake starts on its graph; before that, a real run looks like any other."""
        workflow = self._workflow
        if workflow.execution_settings is None or workflow.dryrun:
            return
        if not self.is_module:
            from snakemake.settings.types import RerunTrigger

            workflow.execution_settings.use_threads = True  # a fresh process would cost each job two seconds
            # What `claim` leaves is current, even where Snakemake remembers a failed try with other params.
            workflow.dag_settings.rerun_triggers = frozenset({RerunTrigger.MTIME})
        if workflow.is_main_process and not self._begun:
            self._begun = True
            claim(self.plan)
            if not self.is_module and set(str(self.outdir)) & set("'\\"):
                _keep_outdir_out_of_job_commands()

    def _paths(self, tasks: list[Task]) -> list[str]:
        self._begin()
        return [self._prefix + path for task in tasks for path in task.outputs]

    def targets(self, step: str | None = None) -> Callable[[Any], list[str]]:
        """The files of one step, or of the whole run."""
        tasks = [task for task in self.plan.tasks.values() if task.step == step]
        return lambda _: self._paths(tasks or self.plan.wanted(self._until))

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        """The outputs of the tasks that a job needs. Users' files enter through `stamp`, not here."""

        def needed(wildcards: Any) -> list[str]:
            self._begin()
            task = self._task(rule, wildcards)
            # Snakemake does not see the chunks, which scan jobs write only where they are out of date.
            chunks = [need for need in task.needs if need.rule == "chunk"]
            needs = [chunk.needs[0] for chunk in chunks] or task.needs
            # Once they are there, a scan for another trait is no reason to gather this one again.
            if rule == "test" and (self.is_module or not all(map(self.plan.is_done, chunks))):
                needs = needs + [self.plan.task("scan", part=chunk.part) for chunk in chunks]
            return self._paths(list(dict.fromkeys(needs)))

        return needed

    def outputs(self, rule: str) -> list[str]:
        return [self._prefix + pattern for pattern in self._first(rule).patterns]

    def log(self, rule: str) -> str:
        task = self._first(rule)
        wildcards = "-{analysis}" * bool(task.analysis) + "-{part}" * (task.part is not None)
        return f"{self._prefix}{STATE}/logs/{rule}{wildcards}.log"

    def stamp(self, rule: str) -> Callable[[Any], str]:
        return lambda wildcards: self._task(rule, wildcards).stamp

    def threads(self) -> int:
        """All the cores that the command was given, or else as many as the size of the input repays."""
        return self._cores or min(max(self.plan.data_bytes // BYTES_PER_THREAD, 2), 32)

    def resources(self, rule: str) -> dict[str, Callable[..., int]]:
        """Memory and minutes, doubled at each retry."""

        def growing(which: int) -> Callable[..., int]:
            return lambda wildcards, attempt: estimate(self.plan, self._size, rule)[which] << (attempt - 1)

        return {"mem_mb": growing(0), "runtime": growing(1)}

    def run(self, rule: str, wildcards: Any, threads: int, log: Any) -> None:
        run_job(self.plan, self._task(rule, wildcards), threads, Path(log[0]).absolute())

    def finish(self) -> None:
        release(self.plan)


def _keep_outdir_out_of_job_commands() -> None:
    """Snakemake quotes its scratch folder for Python, not for the shell. Jobs start in the output folder, so
    a relative name serves as well."""
    from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor

    absolute = RemoteExecutor.tmpdir.fget
    RemoteExecutor.tmpdir = property(lambda executor: os.path.relpath(absolute(executor)))
