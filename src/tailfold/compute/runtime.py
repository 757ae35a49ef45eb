"""What the core is handed besides data and settings. None of it changes a result."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import psutil
from tqdm import tqdm

Curve = Sequence[Mapping[str, float]]  # a record for each epoch


class Workers(Protocol):
    shares_disk: bool

    @property
    def hardware(self) -> tuple[str, str, str]:
        """What `describe_hardware` gives where the work runs."""

    def map(
        self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]], light: bool, hear: Callable[..., None]
    ) -> Iterator[tuple[int, Any]]:
        """Each call's number and the result of `function(*call, report)`, as they finish.

        A `light` call takes one core or part of a GPU, and any other the whole device. A folder among the
        arguments can be read on the worker. `report(*news)` there calls `hear(number, *news)` here.
        """


@dataclass
class Runtime:
    cache: Path  # encoded texts and finished jobs are kept here, and found again
    log: Callable[[str], None] = lambda message: None
    # Hears a training job's key, its name, its curve so far, and whether it has finished.
    watch: Callable[[str, str, Curve, bool], None] = lambda *news: None
    copies: int = 1  # how many times the caller will write each model to the disk

    @cached_property
    def workers(self) -> Workers:
        """The Ray cluster that RAY_ADDRESS names, or else this machine."""
        from tailfold.compute.cluster import join_cluster
        from tailfold.compute.workers import LocalWorkers

        address = os.environ.get("RAY_ADDRESS")
        return join_cluster(address) if address else LocalWorkers()


def progress(description: str, total: int, unit: str) -> tqdm:
    """A bar with the time left, which stays readable in a log file."""
    pause = 0.2 if sys.stderr.isatty() else 15
    return tqdm(desc=description, total=total, unit=unit, mininterval=pause, delay=1, smoothing=0.05)


def exit_with(pid: int) -> None:
    """End this process when that one ends, even if it is killed."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            other = psutil.Process(pid)
            while other.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
