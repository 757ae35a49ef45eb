"""Run each feature set's frozen trunk over the texts that it has not read before."""

from contextlib import closing

from tailfold.encoding.features import write_features
from tailfold.encoding.pretrained import resolve
from tailfold.encoding.store import FeatureStore
from tailfold.errors import TailfoldError
from tailfold.files import digest, write_json
from tailfold.pipeline.stage import Paths, project_root, store
from tailfold.settings.sections import Encode


def run(paths: Paths, settings: Encode) -> None:
    task, examples = paths.prepared()
    specs = {}
    # All are resolved first, so that a slip in the last does not wait for the first to be encoded.
    for name, wanted in settings.features.items():
        try:
            specs[name] = resolve(wanted, task.pools_segments, settings.precision, project_root())
        except TailfoldError as error:
            raise TailfoldError(f"datasets.{paths.dataset}.encode.features.{name}: {error}") from None
    folder, index, metrics = paths.work("encode"), {}, {}
    for name, spec in specs.items():
        view = settings.features[name].view
        texts = [example.views[view] for example in examples + paths.joined(view)[0]]
        with closing(FeatureStore(store("features"), spec)) as stored:
            new = stored.add(texts, f"encode {name}")
            print(f"{name}: encoded {new} new texts of {len(texts)}", flush=True)
            write_features(folder / name, stored.read(texts))
            metrics[name] = {"encoder": spec.encoder, "revision": spec.revision, **stored.describe(texts)}
            index[name] = {"view": view, "spec": spec.model_dump(), "key": digest(stored.key, texts)}
    write_json(folder / "index.json", index)
    paths.write_metrics("encode", metrics)
