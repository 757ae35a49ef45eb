"""Run each feature set's frozen trunk over the texts that the cache lacks."""

import shutil
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from tailfold.compute.files import digest
from tailfold.compute.runtime import Runtime, progress
from tailfold.config.schema import Encode
from tailfold.data.augmentation import Joined
from tailfold.data.dataset import Dataset, Segments
from tailfold.encoders.cache import FeatureCache, cache_key, open_cache
from tailfold.encoders.features import Encoded, Features, write_features
from tailfold.encoders.spec import Spec
from tailfold.errors import TailfoldError


def encode(
    dataset: Dataset, joined: Joined, settings: Encode, runtime: Runtime, folder: Path, root: Path
) -> dict[str, Encoded]:
    """The features are laid out under `folder`. An encoder's own folder is looked for under `root`."""
    wanted = {name: features for name, features in settings.features.items() if features.has_encoder}
    if not wanted:
        return {}
    from tailfold.encoders.pretrained import resolve  # torch is imported only where there is an encoder

    device, mixed, _ = runtime.workers.hardware
    precision, specs, encoded = mixed if settings.precision == "auto" else "fp32", {}, {}
    # All are resolved first, so that a slip in the last does not wait for the first to be encoded.
    for name, features in wanted.items():
        try:
            specs[name] = resolve(features, dataset.task.pools_segments, precision, root)
        except TailfoldError as error:
            raise TailfoldError(f"encode.features.{name}: {error}") from None
    for name, spec in specs.items():
        view, key = settings.features[name].view, cache_key(spec, device)
        texts = texts_to_encode(dataset, joined, view)
        with open_cache(runtime.cache / "features", key) as cache:
            new = encode_missing(cache, spec, texts, runtime, f"encode {name}")
            runtime.log(f"{name}: encoded {new} new texts of {len(texts)}")
            write_features(folder / name, cache.read(texts))
            encoded[name] = Encoded(view, spec, folder / name, digest(key, texts), key, cache.describe(texts))
    return encoded


def texts_to_encode(dataset: Dataset, joined: Joined, view: str) -> list[Segments]:
    return joined.after(dataset, view).texts(view) + [[text] for text in dataset.task.label_texts]


def encode_missing(cache: FeatureCache, spec: Spec, texts: Sequence[Segments], runtime: Runtime, title: str) -> int:
    """Return how many texts were new. Each shard is kept as soon as it is done."""
    from tailfold.encoders.trunk import load_windower, shards

    missing = cache.missing(texts)
    if not missing:
        return 0
    windower = load_windower(spec)
    # The tokenizer's own output is bulky, so it sees a part at a time.
    tables = [table for start in range(0, len(missing), 1024) for table in windower(missing[start : start + 1024])]
    tokens = sum(map(len, tables))
    _check_free_space(spec, tokens, len(tables), runtime.cache)
    groups = list(shards(tables))
    work = [[tables[row] for row in rows] for rows in groups]
    with progress(title, tokens, "token") as bar:
        for number, features in runtime.workers.map(
            _encode_shard, [(spec, spec.folder, own) for own in work], False, print
        ):
            cache.add([missing[row] for row in groups[number]], work[number], features)
            bar.update(sum(map(len, work[number])))
    _load_trunk.cache_clear()
    return len(missing)


def _encode_shard(spec: Spec, encoder: Path | None, tables: list[np.ndarray], report: Callable[..., None]) -> Features:
    return _load_trunk(spec.at(encoder).model_dump_json()).encode_tables(tables)


@lru_cache(maxsize=1)  # a worker keeps its trunk from one shard to the next
def _load_trunk(spec: str) -> Any:
    from tailfold.encoders.trunk import Trunk

    return Trunk(Spec.model_validate_json(spec))


def _check_free_space(spec: Spec, tokens: int, texts: int, folder: Path) -> None:
    values = tokens * len(spec.stored_token_layers) * spec.hidden_size + texts * spec.vector_size
    needed = 3 * 2 * values  # two bytes each: in the cache, in the stage's output and in DVC's cache
    if (free := shutil.disk_usage(folder).free) < needed:
        raise TailfoldError(
            f"The features need about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. "
            "Free some space, or set the feature set's token_layer to null."
        )
