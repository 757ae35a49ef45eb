"""model.json: all of a saved model but its weights. docs/models.md describes the format."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from tailfold.encoding.spec import Spec
from tailfold.errors import TailfoldError
from tailfold.files import digest, read_json, sha256, write_json
from tailfold.prediction.confinement import check_confined, check_encoder
from tailfold.settings.sections import Name, PrepareDocuments, PrepareRows, Section

FORMAT = 1
# A plain name inside the model's folder.
_Inside = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class StoredFeatures(Section):
    view: str
    spec: Spec
    folder: _Inside | None = None  # where an exported model holds its encoder

    def located(self, model: Path) -> Spec:
        """The spec, naming the model's own copy of the encoder if it has one."""
        if self.folder is None:
            return self.spec
        check_encoder(model / self.folder)
        return self.spec.model_copy(update={"encoder": str((model / self.folder).resolve())})


class StoredModel(Section):
    member: Name
    file: _Inside
    sha256: str
    weights: list[float]  # in the vote, for each column


class Manifest(Section):
    format: int = FORMAT
    task: dict[str, Any]
    reading: Annotated[PrepareRows | PrepareDocuments, Field(discriminator="task")]
    label_names: list[str]
    features: dict[Name, StoredFeatures]
    members: dict[Name, dict[str, Any]]
    models: Annotated[list[StoredModel], Field(min_length=1)]
    method: Literal["average", "vote"]
    thresholds: list[float]
    at_least_one: bool


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = manifest.model_dump()
    write_json(folder / "model.json", {**content, "checksum": digest(content)})


def read_manifest(folder: Path) -> Manifest:
    path = folder / "model.json"
    if not path.is_file():
        raise TailfoldError(f"{folder} is not a model: it has no model.json. Name a folder such as outputs/NAME/model.")
    check_confined(folder)
    try:
        content = read_json(path)
        if content["format"] > FORMAT:
            raise TailfoldError(
                f"{folder} has format {content['format']}, and this tailfold reads up to {FORMAT}. Upgrade tailfold."
            )
        if content.pop("checksum") != digest(content):
            raise damaged(path)
        return Manifest.model_validate(content)
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise damaged(path) from error


def check_weights(folder: Path, model: StoredModel) -> Path:
    path = folder / model.file
    if not (path.is_file() and sha256(path) == model.sha256):
        raise damaged(path)
    return path


def damaged(path: Path) -> TailfoldError:
    return TailfoldError(f"{path} is missing, damaged or edited. Copy the model again, or restore it with `dvc pull`.")
