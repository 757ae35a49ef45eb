"""Send training curves to MLflow as they grow. Training never waits for that, and never fails with it."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self

JOB_TAG = "tailfold.job"


class LiveRuns:
    def __init__(self, root: Path, dataset: str) -> None:
        self.root, self.dataset = root, dataset
        self.events: SimpleQueue[tuple[str, str, Mapping[str, float] | None] | None] = SimpleQueue()
        self.sent: dict[str, int] = {}
        self.thread = Thread(target=self._send, daemon=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        if self.sent:
            self.events.put(None)
            self.thread.join()

    def watch(self, key: str, name: str, curve: Sequence[Mapping[str, float]], finished: bool) -> None:
        """Send the epochs that are new. A job that is tried again reports its first ones again."""
        if not self.sent:  # with no curve to send, MLflow is never imported
            self.thread.start()
        for epoch in curve[self.sent.get(key, 0) :]:
            self.events.put((key, f"{self.dataset}/{name}", epoch))
            self.sent[key] = int(epoch["epoch"])
        if finished:
            self.events.put((key, "", None))

    def _send(self) -> None:
        try:
            from tailfold.pipeline.tracker import open_tracker

            with open_tracker(self.root) as tracker:
                running: dict[str, str] = {}
                for key, name, epoch in iter(self.events.get, None):
                    if epoch is None:
                        tracker.finish(running.pop(key))
                        continue
                    if key not in running:
                        running[key] = tracker.start(name, {JOB_TAG: key})
                    tracker.log_curve(running[key], [epoch])
                for run in running.values():
                    tracker.finish(run, "FAILED")
        except Exception as error:  # publish replays the curves from their files
            print(f"Training goes on without live curves. {str(error).splitlines()[0]}", file=sys.stderr)
