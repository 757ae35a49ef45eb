"""Take an encoder's folder to a cluster's workers, which share no disk. They fetch a named encoder themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tailfold.cluster import Cluster, pack, unpack
from tailfold.encoding.spec import Spec

_NEEDED = (".json", ".model", ".safetensors", ".txt")


def ship_encoder(cluster: Cluster, spec: Spec) -> Any:
    folder = Path(spec.encoder)
    return (
        cluster.share(pack(path for path in folder.iterdir() if path.suffix in _NEEDED)) if folder.is_absolute() else {}
    )


@contextmanager
def arrived(spec: Spec, files: dict[str, np.ndarray]) -> Iterator[Spec]:
    """On a worker: the spec, naming a copy of the encoder's folder if one came along."""
    with TemporaryDirectory() as folder:
        unpack(files, Path(folder))
        yield spec.model_copy(update={"encoder": folder}) if files else spec
