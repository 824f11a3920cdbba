"""What every reader is given, and where it leaves what the user should be told."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from genesieve.config.sections import Input
from genesieve.tables import Facts

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Reading:
    """The settings of one reading of a study's files, and the sentences that it gathers."""

    options: Input = field(default_factory=Input.model_construct)
    threads: int = 1
    labels: Collection[tuple[str, str]] = ()  # (column, label) that an analysis names, and so is not missing
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)

    @property
    def facts(self) -> Facts:
        """The sentences, each once, though several files may have given the same one."""
        return {key: list(dict.fromkeys(getattr(self, key))) for key in ("notes", "warnings", "methods")}

    def stream(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Map over threads in order, with only a few items in memory at a time."""
        if self.threads <= 1:
            yield from map(function, items)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            running: deque[Future[R]] = deque()
            for item in items:
                running.append(pool.submit(function, item))
                if len(running) > self.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
