"""Tell the user which stage is running, and remember how long each took."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console

log = logging.getLogger("meterseg")


class Progress:
    """Draws on `console` when that is a terminal, and logs lines otherwise."""

    def __init__(self, console: Console | None = None) -> None:
        self._terminal = console if console and console.is_terminal else None
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        if not self._terminal:
            log.info("%s ...", name)
        with self._terminal.status(name) if self._terminal else nullcontext():
            yield
        seconds = self.seconds[name] = round(time.perf_counter() - started, 2)
        if self._terminal:
            self._terminal.print(f"[green]✓[/] {name} [dim]{seconds:.1f} s[/]", highlight=False)
        else:
            log.info("%s took %.1f s", name, seconds)
