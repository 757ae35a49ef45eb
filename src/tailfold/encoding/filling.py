"""Encode the texts that a store lacks, shard by shard, on this machine or on a Ray cluster."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tailfold.cluster import wanted_cluster
from tailfold.encoding.features import Features
from tailfold.encoding.shipping import arrived, ship_encoder
from tailfold.encoding.spec import Spec
from tailfold.encoding.store import FeatureStore
from tailfold.encoding.trunk import Trunk, load_windower, shards
from tailfold.errors import TailfoldError
from tailfold.examples import Segments
from tailfold.progress import progress

# A cluster's worker keeps its trunk from one shard to the next.
_loaded: dict[str, Trunk] = {}


def fill(store: FeatureStore, spec: Spec, texts: Sequence[Segments], description: str) -> int:
    """Return how many texts were new."""
    missing = store.missing(texts)
    if not missing:
        return 0
    windower = load_windower(spec)
    # The tokenizer's own output is bulky, so it sees a part at a time.
    tables = [table for start in range(0, len(missing), 1024) for table in windower(missing[start : start + 1024])]
    tokens = sum(map(len, tables))
    _check_free_space(spec, tokens, len(tables))
    groups = list(shards(tables))
    work = [[tables[row] for row in rows] for rows in groups]
    with progress(description, tokens, "token") as bar:
        for number, features in _encode(spec, work):
            store.add([missing[row] for row in groups[number]], work[number], features)
            bar.update(sum(map(len, work[number])))
    return len(missing)


def _encode(spec: Spec, work: list[list[np.ndarray]]) -> Iterator[tuple[int, Features]]:
    """Each shard's number and features, as they finish."""
    if cluster := wanted_cluster():
        encoder = ship_encoder(cluster, spec)
        return cluster.run([cluster.call(_encode_on_worker, spec, encoder, tables) for tables in work])
    return enumerate(map(Trunk(spec).encode_tables, work))


def _encode_on_worker(spec: Spec, encoder: dict[str, np.ndarray], tables: list[np.ndarray]) -> Features:
    if (key := spec.model_dump_json()) not in _loaded:
        _loaded.clear()
        with arrived(spec, encoder) as here:
            _loaded[key] = Trunk(here)
    return _loaded[key].encode_tables(tables)


def _check_free_space(spec: Spec, tokens: int, texts: int) -> None:
    values = tokens * len(spec.stored_token_layers) * spec.hidden_size + texts * spec.vector_size
    needed = 3 * 2 * values  # two bytes each: in the store, in the stage's output and in DVC's cache
    if (free := shutil.disk_usage(Path()).free) < needed:
        raise TailfoldError(
            f"The features need about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. "
            "Free some space, or set the feature set's token_layer to null."
        )
