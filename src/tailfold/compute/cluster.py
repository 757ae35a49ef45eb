"""Run functions on an existing Ray cluster, when RAY_ADDRESS names one. The only module that imports Ray."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import torch

from tailfold.compute.devices import describe_hardware, use_device
from tailfold.compute.files import PACKAGE, data_files
from tailfold.errors import TailfoldError

_RETRIES = 5
# Finished results wait in the cluster's memory until they are stored, so only so many calls start ahead.
_AHEAD = 256


class _Folder(NamedTuple):
    """A folder on its way to the workers, which share no disk."""

    key: str
    files: dict[str, np.ndarray]


# On a worker: the folders of its latest call, which the next one is likely to need too.
_unpacked: dict[str, TemporaryDirectory[str]] = {}


class Cluster:
    shares_disk = False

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
            ray.init(
                address, ignore_reinit_error=True, runtime_env=code, logging_level=logging.ERROR, log_to_driver=False
            )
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

    @cached_property
    def hardware(self) -> tuple[str, str, str]:
        ((_, found),) = self.map(lambda report: describe_hardware(), [()], True, print)
        return found

    def map(
        self, function: Callable[..., Any], calls: Sequence[tuple[Any, ...]], light: bool, hear: Callable[..., None]
    ) -> Iterator[tuple[int, Any]]:
        """A call whose worker dies starts again."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        ray, threads = self.ray, 1 if light or self.has_gpus else self.threads
        gpus = (0.25 if light else 1) * self.has_gpus
        remote, device = _remote(threads, gpus), "cuda" if gpus else "cpu"
        # It is on this node, so a worker's death loses no news.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        mailbox = ray.remote(num_cpus=0, scheduling_strategy=here)(_Mailbox).remote()
        shared = cache(lambda folder: ray.put(_pack(folder)))  # so that it reaches each node once
        waiting = list(enumerate(calls))[::-1]
        running: dict[Any, int] = {}
        while waiting or running:
            while waiting and len(running) < _AHEAD:
                number, call = waiting.pop()
                arguments = [shared(each) if isinstance(each, Path) else each for each in call]
                running[remote.remote(function, device, threads, mailbox, number, *arguments)] = number
            ready, _ = ray.wait(list(running), timeout=0.5)
            for number, *news in self._value(mailbox.empty.remote()):
                if number in running.values():
                    hear(number, *news)
            yield from ((running.pop(result), self._value(result)) for result in ready)

    def _value(self, result: Any) -> Any:
        try:
            return self.ray.get(result)
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, TailfoldError | OSError) else error from None
        except self.ray.exceptions.RayError as error:
            raise TailfoldError(
                f"Ray gave up on a job: {str(error).splitlines()[0]}\nRun again; finished work is kept."
            ) from error


join_cluster = cache(Cluster)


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


def _pack(folder: Path) -> _Folder:
    return _Folder(uuid4().hex, {path.name: np.fromfile(path, np.uint8) for path in data_files(folder)})


def _on_worker(function: Callable[..., Any], device: str, threads: int, mailbox: Any, number: int, *call: Any) -> Any:
    use_device(device, threads)
    folders = {each.key: each.files for each in call if isinstance(each, _Folder)}
    for key in _unpacked.keys() - folders.keys():
        _unpacked.pop(key).cleanup()
    for key in folders.keys() - _unpacked.keys():
        copy = TemporaryDirectory()
        for name, content in folders[key].items():
            Path(copy.name, name).write_bytes(content.data)
        _unpacked[key] = copy
    arguments = [Path(_unpacked[each.key].name) if isinstance(each, _Folder) else each for each in call]
    return function(*arguments, lambda *news: mailbox.post.remote((number, *news)))
