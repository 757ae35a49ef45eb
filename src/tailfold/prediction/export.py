"""Copy a model together with its encoders, for use with no network."""

import shutil
from pathlib import Path

from tailfold.encoding.pretrained import load_encoder, load_tokenizer
from tailfold.errors import TailfoldError
from tailfold.files import atomic, folder_revision
from tailfold.prediction.manifest import check_weights, read_manifest, write_manifest


def export_model(source: Path, target: Path) -> None:
    manifest = read_manifest(source)
    if target.exists():
        raise TailfoldError(f"{target} already exists. Name a new folder.")
    with atomic(target) as folder:
        for model in manifest.models:
            (folder / model.file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(check_weights(source, model), folder / model.file)
        copies: dict[tuple[str, str], str] = {}
        features = {}
        for name, stored in manifest.features.items():
            spec = stored.located(source)
            inside = copies.setdefault((spec.encoder, spec.revision), f"encoders/{name}")
            if not (folder / inside).exists():
                load_encoder(spec).save_pretrained(folder / inside)
                load_tokenizer(spec).save_pretrained(folder / inside)
            # A folder's path means nothing on another machine.
            origin = Path(stored.spec.encoder).name if Path(stored.spec.encoder).is_absolute() else stored.spec.encoder
            pinned = stored.spec.model_copy(update={"encoder": origin, "revision": folder_revision(folder / inside)})
            features[name] = stored.model_copy(update={"spec": pinned, "folder": inside})
        write_manifest(folder, manifest.model_copy(update={"features": features}))
