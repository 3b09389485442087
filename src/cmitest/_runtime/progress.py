"""A progress bar that costs nothing until the work turns out to be long."""

import sys
import threading
import time
from typing import Any, Self

DELAY = 1.0  # seconds of silence, unless a bar was asked for


class Progress:
    """Counts work in a `with` block. `show=None` shows a bar for long work in a terminal or notebook."""

    def __init__(self, total: int, unit: str, show: bool | None) -> None:
        self._total, self._unit, self._show = total, unit, show
        self._done = 0.0
        self._bar: Any = None
        self._lock = threading.Lock()
        self._due = time.monotonic() + (0 if show else DELAY)

    def __enter__(self) -> Self:
        self.advance(0)
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._show = False
            if self._bar is not None:
                self._bar.close()

    @property
    def hidden(self) -> bool:
        return self._show is False

    def expect(self, amount: int) -> None:
        """Add to the total, for work whose size comes to light as it goes."""
        with self._lock:
            self._total += amount
            if self._bar is not None:
                self._bar.total = self._total

    def advance(self, amount: float) -> None:
        with self._lock:
            self._done += amount
            if self._show is False or time.monotonic() < self._due:
                return
            done = min(round(self._done, 3), self._total)
            if self._bar is not None:
                self._bar.update(done - self._bar.n)
            elif self._show or "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()):
                from tqdm.auto import tqdm

                self._bar = tqdm(
                    total=self._total,
                    initial=done,
                    desc="cmitest",
                    unit=self._unit,
                    leave=bool(self._show),
                    bar_format="{l_bar}{bar}| {n:.0f}/{total} {unit} [{elapsed}<{remaining}]",
                )
            else:
                self._show = False
