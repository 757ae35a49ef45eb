"""Progress bars with time left, which stay readable in a log file."""

import sys

from tqdm import tqdm


def progress(description: str, total: int | None, unit: str) -> tqdm:
    pause = 0.2 if sys.stderr.isatty() else 15
    return tqdm(desc=description, total=total, unit=unit, mininterval=pause, delay=1, smoothing=0.05)
