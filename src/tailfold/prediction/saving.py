"""Write a model's folder: from fitted members, or as a copy that holds its encoders too."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from tailfold.compute.cache import stored_checksum
from tailfold.compute.files import atomic, folder_revision, link, sha256, write_arrays
from tailfold.config.schema import Prepare
from tailfold.data.task import Task
from tailfold.ensemble.fitting import Ensemble
from tailfold.ensemble.vote import CalibratedVote, WeightedVote
from tailfold.errors import TailfoldError
from tailfold.members.fitting import FittedMember
from tailfold.prediction.format import checked_path, make_manifest, read_manifest, write_manifest
from tailfold.prediction.model import located_spec
from tailfold.tasks import dump_task


def save_model(
    folder: Path, task: Task, reading: Prepare, members: Mapping[str, FittedMember], ensemble: Ensemble
) -> None:
    vote, models, features = ensemble.vote, [], {}
    voting = {name: members[name] for name, _ in ensemble.models}
    for name, member in voting.items():
        if member.spec or member.recipe["features"] not in features:
            spec = member.spec and member.spec.model_dump()
            features[member.recipe["features"]] = {"view": member.view, "spec": spec, "folder": None}
        for model in member.models:
            link(source := model.folder / "weights.safetensors", folder / (file := f"weights/{model.name}.safetensors"))
            # A model that answers for several folds has all their weight.
            own = [each == model.name for _, each in ensemble.models]
            weights = vote.weights[own].sum(axis=0).tolist() if isinstance(vote, WeightedVote) else []
            models.append({"member": name, "file": file, "sha256": stored_checksum(source), "weights": weights})
    calibration = None
    if isinstance(vote, CalibratedVote):
        write_arrays(path := folder / "calibration.safetensors", vars(vote.calibration))
        calibration = {"file": path.name, "sha256": sha256(path)}
    values = {
        **vars(vote),
        "calibration": calibration,
        "task": dump_task(task),
        "reading": reading.model_dump(),
        "features": features,
        "members": {name: member.recipe for name, member in voting.items()},
        "models": models,
        "thresholds": vote.thresholds.tolist(),
    }
    write_manifest(folder, make_manifest(values))


def export_model(source: Path, target: Path) -> None:
    """A copy that predicts with no network."""
    manifest = read_manifest(source)
    if target.exists():
        raise TailfoldError(f"{target} already exists. Name a new folder.")
    with atomic(target) as folder:
        for stored in manifest.files:
            (folder / stored.file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(checked_path(source, stored), folder / stored.file)
        copies: dict[tuple[str, str], str] = {}
        features = dict(manifest.features)
        for name, own in manifest.features.items():
            if own.spec and (spec := located_spec(own, source)):
                from tailfold.encoders.pretrained import load_encoder, load_tokenizer

                inside = copies.setdefault((spec.encoder, spec.revision), f"encoders/{name}")
                if not (folder / inside).exists():
                    load_encoder(spec).save_pretrained(folder / inside)
                    load_tokenizer(spec).save_pretrained(folder / inside)
                # A folder's path means nothing on another machine.
                origin = Path(own.spec.encoder).name if Path(own.spec.encoder).is_absolute() else own.spec.encoder
                pinned = own.spec.model_copy(update={"encoder": origin, "revision": folder_revision(folder / inside)})
                features[name] = own.model_copy(update={"spec": pinned, "folder": inside})
        write_manifest(folder, manifest.model_copy(update={"features": features}))
