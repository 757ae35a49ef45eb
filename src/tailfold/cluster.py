"""Run functions on an existing Ray cluster, when RAY_ADDRESS names one. The only module that imports Ray."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tailfold.errors import TailfoldError
from tailfold.files import PACKAGE

_RETRIES = 5
# Finished results wait in the cluster's memory until they are stored, so only so many calls start ahead.
_AHEAD = 256
Call = Callable[[], Any]


@cache
def wanted_cluster() -> "Cluster | None":
    address = os.environ.get("RAY_ADDRESS")
    return Cluster(address) if address else None


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import ray
        except ImportError:
            raise TailfoldError("RAY_ADDRESS is set, but Ray is missing. Install tailfold's `ray` extra.") from None
        # "local" would start a cluster, with Ray's own defaults.
        if address == "local":
            raise TailfoldError("RAY_ADDRESS must name a running cluster. Unset it to run on this machine.")
        self.ray = ray
        try:
            # The workers get this very source, so they need only its dependencies.
            code = {"py_modules": [str(PACKAGE)], "excludes": ["__pycache__"]}
            ray.init(address, runtime_env=code, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise TailfoldError(
                f"Cannot join the Ray cluster at {address}: {str(error).splitlines()[0]}\n"
                "Start it, or unset RAY_ADDRESS to run on this machine."
            ) from error
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self.has_gpus = any(node.get("GPU") for node in nodes) and os.environ.get("TAILFOLD_DEVICE") != "cpu"
        # Sums round by the number of threads, so a worker uses as many as this machine would, if any node can.
        largest = int(max(node.get("CPU", 0) for node in nodes))
        self.threads = min(torch.get_num_threads(), largest or torch.get_num_threads())

    def share(self, value: Any) -> Any:
        """Stands for `value` in a call. It reaches a node once, and its arrays are not copied there."""
        return self.ray.put(value)

    def mailbox(self) -> Any:
        """Workers write to it with `post.remote(letter)`. It is on this node, so a worker's death loses no mail."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        here = NodeAffinitySchedulingStrategy(self.ray.get_runtime_context().get_node_id(), soft=False)
        return self.ray.remote(num_cpus=0, scheduling_strategy=here)(_Mailbox).remote()

    def collect(self, mailbox: Any) -> list[Any]:
        return self._value(mailbox.empty.remote())

    def call(self, function: Callable[..., Any], *arguments: Any, light: bool = False) -> Call:
        """A `light` call asks for one core or a quarter of a GPU; any other for all its threads or a whole GPU."""
        threads = 1 if light or self.has_gpus else self.threads
        gpus = (0.25 if light else 1) * self.has_gpus
        remote = _remote(threads, gpus)
        return lambda: remote.remote(function, threads, "cuda" if gpus else "cpu", *arguments)

    def run(self, calls: Sequence[Call], meanwhile: Callable[[], None] = lambda: None) -> Iterator[tuple[int, Any]]:
        """Each call's number and result, as they finish. A call whose worker dies starts again."""
        waiting = list(enumerate(calls))[::-1]
        running: dict[Any, int] = {}
        while waiting or running:
            while waiting and len(running) < _AHEAD:
                number, call = waiting.pop()
                running[call()] = number
            ready, _ = self.ray.wait(list(running), timeout=0.5)
            meanwhile()
            for result in ready:
                yield running.pop(result), self._value(result)

    def _value(self, result: Any) -> Any:
        try:
            return self.ray.get(result)
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, TailfoldError | OSError) else error from None
        except self.ray.exceptions.RayError as error:
            raise TailfoldError(
                f"Ray gave up on a job: {str(error).splitlines()[0]}\nRun again; finished work is kept."
            ) from error


class _Mailbox:
    def __init__(self) -> None:
        self.letters: list[Any] = []

    def post(self, letter: Any) -> None:
        self.letters.append(letter)

    def empty(self) -> list[Any]:
        letters, self.letters = self.letters, []
        return letters


@cache
def _remote(cpus: int, gpus: float) -> Any:
    import ray

    # With max_calls=0, a GPU's worker too lives on between calls.
    return ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=_RETRIES, max_calls=0)(_on_worker)


def _on_worker(function: Callable[..., Any], threads: int, device: str, *arguments: Any) -> Any:
    os.environ["TAILFOLD_DEVICE"] = device
    torch.set_num_threads(threads)
    return function(*arguments)


def pack(paths: Iterable[Path]) -> dict[str, np.ndarray]:
    return {path.name: np.fromfile(path, np.uint8) for path in paths}


def unpack(files: dict[str, np.ndarray], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content.data)
