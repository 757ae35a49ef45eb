"""Check values against a schema, with a message that gives the key, the fault and the valid values."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from tailfold.errors import TailfoldError, brief, choices

S = TypeVar("S", bound=BaseModel)


def require(value: object, valid: Any, key: str) -> None:
    if value not in list(valid):
        raise TailfoldError(f"{key}: {brief(value)} is not known. {choices(value, valid)}")


def check(section: type[S], raw: Any, key: str) -> S:
    try:
        return section.model_validate(raw)
    except ValidationError as error:
        # A misspelt key also makes its right spelling missing; the misspelling is the cause.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path, owner = _locate(section, raw, faults[0]["loc"])
    where = ".".join(filter(None, [key, *path])) or "the file"
    if faults[0]["type"] == "extra_forbidden":
        raise TailfoldError(f"{where}: unknown parameter. {choices(path[-1], owner.model_fields)}")
    if faults[0]["type"] == "missing":
        raise TailfoldError(f"{where}.{faults[0]['loc'][-1]} is missing. Add it.")
    # A union reports one fault for each of its alternatives.
    wanted = [fault["msg"] for fault in faults if _locate(section, raw, fault["loc"])[0] == path]
    raise TailfoldError(f"{where}: {brief(faults[0]['input'])} is not valid. {'; or: '.join(wanted)}.")


def _locate(section: Any, raw: Any, location: tuple[int | str, ...]) -> tuple[list[str], Any]:
    """The keys that lead to a fault, without pydantic's own steps, and the section that holds the last one."""
    path, owner = [], section
    for step in location:
        if not (isinstance(raw, dict) and step in raw):
            break
        path.append(str(step))
        raw, owner = raw[step], section
        if step in section.model_fields:
            annotation = section.model_fields[step].annotation
            nested = [kind for kind in (annotation, *get_args(annotation)) if hasattr(kind, "model_fields")]
            section = nested[0] if nested else section
    return path, owner
