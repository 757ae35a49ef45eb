"""Run calls on this machine, side by side where that is quicker."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from joblib.externals import loky  # unlike multiprocessing, it does not run the caller's script again

from tailfold.compute.devices import best_device, describe_hardware, use_device
from tailfold.compute.runtime import exit_with
from tailfold.errors import TailfoldError

_news: Any = None  # in a worker, the queue to its parent


class LocalWorkers:
    shares_disk = True

    @property
    def hardware(self) -> tuple[str, str, str]:
        return describe_hardware()

    def map(
        self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]], light: bool, hear: Callable[..., None]
    ) -> Iterator[tuple[int, Any]]:
        if len(devices := worker_devices(light)[: len(calls)]) > 1:
            yield from _in_parallel(function, calls, devices, hear)
            return
        threads = torch.get_num_threads()
        # A light call is too small to use more, and its result then does not depend on how many run at once.
        torch.set_num_threads(1 if light else threads)
        try:
            yield from ((number, function(*call, partial(hear, number))) for number, call in enumerate(calls))
        finally:
            torch.set_num_threads(threads)


def worker_devices(light: bool) -> list[str]:
    """The device of each job that may run at once. Fine-tuning takes a whole CPU, and by default a whole card."""
    wanted = os.environ.get("TAILFOLD_JOBS", "")
    if wanted and not (wanted.isdecimal() and int(wanted) > 0):
        raise TailfoldError(f"TAILFOLD_JOBS={wanted} is not valid. Set it to 1 or more.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    device = best_device()
    if device.type != "cuda":
        return [str(device)] * (1 if not light or device.type != "cpu" else int(wanted or min(cores, 8)))
    cards = range(torch.cuda.device_count()) if device.index is None else [device.index]
    # A head is bound by its process launching kernels, so one alone leaves a card mostly idle.
    each = int(wanted or (min(max(cores // len(cards), 1), 4) if light else 1))
    return [f"cuda:{card}" for card in cards] * each


def _in_parallel(
    function: Callable[..., Any], calls: Sequence[tuple[Any, ...]], devices: list[str], hear: Callable[..., None]
) -> Iterator[tuple[int, Any]]:
    context = loky.backend.get_context("loky")
    free, news = context.SimpleQueue(), context.SimpleQueue()
    for device in devices:
        free.put(device)
    pool = loky.ProcessPoolExecutor(
        len(devices), context=context, initializer=_start, initargs=(os.getpid(), free, news)
    )
    try:
        running = {pool.submit(_call, function, call, number): number for number, call in enumerate(calls)}
        while running:
            done, _ = loky.wait(running, 0.2, loky.FIRST_COMPLETED)
            while not news.empty():
                hear(*news.get())
            yield from ((running.pop(future), future.result()) for future in done)
    except loky.BrokenProcessPool:
        raise TailfoldError(
            "A training process died, perhaps for lack of memory. "
            "Run again with a lower TAILFOLD_JOBS; finished folds are kept."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _start(parent: int, free: Any, news: Any) -> None:
    global _news
    _news = news
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    exit_with(parent)
    use_device(free.get(), 1)


def _call(function: Callable[..., Any], call: tuple[Any, ...], number: int) -> Any:
    return function(*call, lambda *news: _news.put((number, *news)))
