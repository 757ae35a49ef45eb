"""Run training jobs on this machine, side by side where that is quicker."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

import torch

from tailfold.devices import best_device
from tailfold.encoding.features import map_features
from tailfold.errors import TailfoldError
from tailfold.training.checkpoint import Epoch
from tailfold.training.job import Job, run_job

# Hears a job's share done, and its curve so far.
Progress = Callable[[Job, float, list[Epoch]], None]


def run_jobs(jobs: Sequence[Job], progress: Progress, finished: Callable[[Job], None]) -> None:
    for fine_tunes in (False, True):
        own = [job for job in jobs if job.spec.fine_tunes == fine_tunes]
        if len(devices := worker_devices(fine_tunes)[: len(own)]) > 1:
            _side_by_side(own, devices, progress, finished)
        else:
            # A head over a frozen trunk gets one thread: it is too small to use more, and its result then does not
            # depend on how many run at once.
            _in_turn(own, torch.get_num_threads() if fine_tunes else 1, progress, finished)


def worker_devices(fine_tunes: bool) -> list[str]:
    """The device of each job that may run at once. Fine-tuning takes a whole CPU, and by default a whole card."""
    wanted = os.environ.get("TAILFOLD_JOBS", "")
    if wanted and not (wanted.isdecimal() and int(wanted) > 0):
        raise TailfoldError(f"TAILFOLD_JOBS={wanted} is not valid. Set it to 1 or more.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    device = best_device()
    if device.type != "cuda":
        return [str(device)] * (1 if fine_tunes or device.type != "cpu" else int(wanted or min(cores, 8)))
    cards = range(torch.cuda.device_count()) if device.index is None else [device.index]
    # A head is bound by its process launching kernels, so one alone leaves a card mostly idle.
    each = int(wanted or (1 if fine_tunes else min(max(cores // len(cards), 1), 4)))
    return [f"cuda:{card}" for card in cards] * each


def _in_turn(jobs: Sequence[Job], threads: int, progress: Progress, finished: Callable[[Job], None]) -> None:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        for job in jobs:
            run_job(job, map_features(job.features), partial(progress, job))
            finished(job)
    finally:
        torch.set_num_threads(before)


def _side_by_side(jobs: Sequence[Job], devices: list[str], progress: Progress, finished: Callable[[Job], None]) -> None:
    waiting, running = list(reversed(jobs)), {}
    with _workers(devices) as pipes:
        for pipe in pipes:
            running[pipe] = waiting.pop()
            pipe.send(running[pipe])
        while running:
            ready: list[Any] = wait(list(running))
            for pipe in ready:
                try:
                    kind, *details = pipe.recv()
                except (EOFError, ConnectionError):
                    raise TailfoldError(
                        f"The process that trained {running[pipe].name} died, perhaps for lack of memory. "
                        "Run again with a lower TAILFOLD_JOBS; finished folds are kept."
                    ) from None
                if kind == "failed":
                    raise details[0]
                if kind == "progress":
                    progress(running[pipe], *details)
                    continue
                done = running.pop(pipe)
                if waiting:
                    running[pipe] = waiting.pop()
                    pipe.send(running[pipe])
                finished(done)


@contextmanager
def _workers(devices: list[str]) -> Iterator[list[Any]]:
    context = multiprocessing.get_context("spawn")
    pipes = [context.Pipe() for _ in devices]
    processes = [
        context.Process(target=_serve, args=(theirs, device), daemon=True)
        for (_, theirs), device in zip(pipes, devices, strict=True)
    ]
    for process, (_, theirs) in zip(processes, pipes, strict=True):
        process.start()
        theirs.close()
    try:
        yield [ours for ours, _ in pipes]
    finally:
        for process in processes:
            process.terminate()
            process.join()


def _serve(pipe: Connection, device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ["TAILFOLD_DEVICE"] = device
    if device.startswith("cuda"):
        torch.cuda.set_device(device)
    torch.set_num_threads(1)
    while True:
        job = pipe.recv()
        try:
            run_job(job, map_features(job.features), lambda *heard: pipe.send(("progress", *heard)))
            pipe.send(("finished",))
        except (TailfoldError, OSError) as error:
            pipe.send(("failed", error))
        except Exception:
            pipe.send(("failed", RuntimeError(f"{job.name} failed:\n{traceback.format_exc()}")))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
