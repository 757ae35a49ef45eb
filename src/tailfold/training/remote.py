"""Run training jobs on a Ray cluster. A job's inputs travel with it, and its files come back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tailfold.cluster import Cluster, pack, unpack
from tailfold.encoding.features import Features, map_features
from tailfold.encoding.shipping import arrived, ship_encoder
from tailfold.sealed import sealing
from tailfold.training.job import Job, run_job
from tailfold.training.workers import Progress


def run_remotely(cluster: Cluster, jobs: Sequence[Job], progress: Progress, finished: Callable[[Job], None]) -> None:
    specs = {job.features: job.spec for job in jobs}
    features = {folder: cluster.share(map_features(folder)) for folder in specs}
    encoders = {folder: ship_encoder(cluster, spec) for folder, spec in specs.items() if spec.fine_tunes}
    mailbox, unfinished = cluster.mailbox(), {job.name: job for job in jobs}

    def read_mail() -> None:
        for name, done, curve in cluster.collect(mailbox):
            if name in unfinished:
                progress(unfinished[name], done, curve)

    calls = [
        cluster.call(
            _on_worker,
            job,
            features[job.features],
            encoders.get(job.features, {}),
            mailbox,
            light=not job.spec.fine_tunes,
        )
        for job in jobs
    ]
    for number, files in cluster.run(calls, read_mail):
        with sealing(jobs[number].folder) as folder:
            unpack(files, folder)
        finished(unfinished.pop(jobs[number].name))


def _on_worker(job: Job, features: Features, encoder: dict[str, np.ndarray], mailbox: Any) -> dict[str, np.ndarray]:
    with arrived(job.spec, encoder) as spec, TemporaryDirectory() as scratch:
        here = replace(job, spec=spec, folder=Path(scratch, "job"))
        run_job(here, features, lambda *heard: mailbox.post.remote((job.name, *heard)))
        return pack(here.folder.iterdir())
