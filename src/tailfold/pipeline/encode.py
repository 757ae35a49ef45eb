"""Run each feature set's frozen trunk over the texts that it has not read before."""

from tailfold.encoding.features import write_features
from tailfold.encoding.filling import fill
from tailfold.encoding.pretrained import resolve
from tailfold.encoding.store import open_store, store_key
from tailfold.errors import TailfoldError
from tailfold.files import digest, write_json
from tailfold.pipeline.stage import Paths, project_root, store, stores_lock
from tailfold.settings.sections import Encode


def run(paths: Paths, settings: Encode) -> None:
    task, _ = paths.prepared()
    specs = {}
    # All are resolved first, so that a slip in the last does not wait for the first to be encoded.
    for name, wanted in settings.features.items():
        try:
            specs[name] = resolve(wanted, task.pools_segments, settings.precision, project_root())
        except TailfoldError as error:
            raise TailfoldError(f"datasets.{paths.dataset}.encode.features.{name}: {error}") from None
    folder, index, metrics = paths.work("encode"), {}, {}
    for name, spec in specs.items():
        view, key = settings.features[name].view, store_key(spec)
        texts = paths.texts(view)
        with stores_lock().read_lock(), open_store(store("features"), key) as stored:
            new = fill(stored, spec, texts, f"encode {name}")
            print(f"{name}: encoded {new} new texts of {len(texts)}", flush=True)
            write_features(folder / name, stored.read(texts))
            metrics[name] = {"encoder": spec.encoder, "revision": spec.revision, **stored.describe(texts)}
            index[name] = {"view": view, "spec": spec.model_dump(), "store": key, "key": digest(key, texts)}
    write_json(folder / "index.json", index)
    paths.write_metrics("encode", metrics)
