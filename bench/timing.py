"""Time tailfold and its peers in turn, and print the ratios."""

import sys
import time
from collections.abc import Callable
from itertools import product
from statistics import median
from typing import Any

import torch

from tailfold.compute.devices import best_device

# By name: from some rows to the seconds that they took.
Runners = dict[str, Callable[[Any], float]]
_WARM_UP_ROWS = 16


def seconds(work: Callable[..., object], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    if best_device().type != "cpu":
        torch.get_device_module(best_device()).synchronize()
    return time.perf_counter() - start


def race(ours: Runners, peers: Runners, rounds: int, rows: Any, per_row: bool = False) -> None:
    """Each round runs them all, so that a drift in the machine's speed hits them alike."""
    runners = ours | peers
    for runner in runners.values():
        runner(rows[:_WARM_UP_ROWS])
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, runner in runners.items():
            times[name].append(runner(rows))
    for work, peer in product(ours, peers):
        report(work, peer, times[work], times[peer], None if per_row else len(rows))


def report(work: str, peer: str, ours: list[float], theirs: list[float], rows: int | None = None) -> None:
    def shown(times: list[float]) -> str:
        middle = median(times)
        return f"{rows / middle:.1f} rows/s" if rows else f"{middle:.0f} s" if middle > 1 else f"{1000 * middle:.1f} ms"

    ratios = [peer_time / own for own, peer_time in zip(ours, theirs, strict=True)]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}" if len(ratios) > 1 else "one run"
    cells = (work, peer, shown(ours), shown(theirs), f"{median(ratios):.2f}", spread)
    # The peers print as they please, so the benchmark sends all else to the error stream.
    print(f"| {' | '.join(cells)} |", file=sys.__stdout__, flush=True)
