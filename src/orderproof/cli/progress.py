"""A line of progress on standard error: live on a terminal, and plain and seldom when piped."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

_PIPED_EVERY_SECONDS = 5


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    console = Console(stderr=True)
    began = last_printed = time.monotonic()
    # No refresh thread, since workers are forked meanwhile.
    live = Live(
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

    def show(text: str) -> None:
        nonlocal last_printed
        now = time.monotonic()
        line = Text(f"{now - began:4.0f} s  {text}")
        if console.is_terminal:
            live.start()
            live.update(line, refresh=True)
        elif now - last_printed >= _PIPED_EVERY_SECONDS:
            last_printed = now
            console.print(line, soft_wrap=True)

    try:
        yield show
    finally:
        live.stop()
