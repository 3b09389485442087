"""What a test needs beside its question."""

from dataclasses import dataclass, field, replace

from cmitest._core.options import Options
from cmitest._data.design import Design
from cmitest._runtime.cache import Cache
from cmitest._runtime.workers import ALONE, Workers


@dataclass(frozen=True)
class Context:
    """Only `options` and `design` bear on the answer. The rest says how it is reached."""

    options: Options
    cache: Cache = field(default_factory=Cache)
    workers: Workers = ALONE
    progress: bool | None = False  # None shows a bar for long, interactive work
    design: Design = field(default_factory=Design)

    def alone(self) -> Context:
        """For one of many tests that run side by side: one thread, no cluster and no bar."""
        return replace(self, workers=ALONE, progress=False)
