"""Shows a progress bar on standard error, so that standard output contains only results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm


@contextmanager
def show_progress_bar(
    title: str, total: int, delay_s: float = 0
) -> Iterator[Callable[[float], object]]:
    """Show a progress bar, and yield the function that advances it.

    If standard error is not a terminal, print a line at most every 10 s, starting after `delay_s`.
    """
    is_terminal = sys.stderr.isatty()
    with tqdm(
        desc=title,
        # Fractions of a file are summed as floats, and tqdm warns if their sum exceeds the total.
        total=total + 1e-6,
        bar_format="{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} left"
        + ("" if is_terminal else "\n"),
        mininterval=0.2 if is_terminal else 10,
        miniters=0,
        delay=0 if is_terminal else delay_s,
        leave=not is_terminal,
    ) as bar:
        yield bar.update


def print_above_bar(line: str) -> None:
    (tqdm.write if sys.stderr.isatty() else print)(line)
    sys.stdout.flush()
