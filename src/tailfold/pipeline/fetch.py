"""Gather a dataset's files: a corpus's by checksum, or the project's own from `data/`."""

import os
import shutil
from pathlib import Path

from tailfold.compute.files import read_json, sha256, write_json
from tailfold.config.params import Settings
from tailfold.errors import TailfoldError, choices
from tailfold.pipeline.project import Paths, cache_folder, project_root

CORPORA = Path("data/corpora.json")


def run_fetch(paths: Paths, sections: Settings) -> None:
    settings = sections.fetch
    wanted = settings.model_dump(exclude={"corpus", "folds"}, exclude_none=True)
    wanted |= {f"fold{number}": name for number, name in enumerate(settings.folds, 1)}
    folder, fetched = paths.work("fetch"), {}
    for role, name in wanted.items():
        source = corpus_file(settings.corpus, name) if settings.corpus else _local_file(role, name)
        fetched[role] = f"{role}/{source.name}"
        (folder / role).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / fetched[role])
    write_json(folder / "files.json", fetched)
    published = read_json(CORPORA)[settings.corpus].get("published", []) if settings.corpus else []
    write_json(folder / "published.json", published)
    files = [folder / name for name in fetched.values()]
    metrics = {"files": len(files), "bytes": sum(path.stat().st_size for path in files)}
    paths.write_metrics("fetch", {**metrics, "sha256": dict(zip(fetched, map(sha256, files), strict=True))})


def _local_file(role: str, name: str) -> Path:
    # DVC watches only data/, so a file elsewhere could change and leave a stale result.
    if Path(os.path.normpath(name)).parts[0] != "data":
        raise TailfoldError(f"fetch.{role}: {name} is outside data/. Copy it there, and name it as data/FILE.")
    if not Path(name).is_file():
        raise TailfoldError(f"fetch.{role}: there is no {name}. {choices(name, sorted(Path('data').iterdir()))}")
    return Path(name)


def corpus_file(corpus: str, name: str) -> Path:
    corpora = read_json(CORPORA) if CORPORA.exists() else {}
    if corpus not in corpora:
        raise TailfoldError(f"fetch.corpus: '{corpus}' is not in {CORPORA}. {choices(corpus, corpora)}")
    checksums = corpora[corpus]["sha256"]
    if name not in checksums:
        raise TailfoldError(f"fetch: '{name}' is not a file of {corpus}. {choices(name, checksums)}")
    address = corpora[corpus]["address"] + name
    by_hand = (
        f"To supply it by hand, save {address} as FOLDER/{corpus}/{name} and set TAILFOLD_MIRROR=FOLDER. "
        f"Its SHA-256 must be {checksums[name]}."
    )
    if mirror := os.environ.get("TAILFOLD_MIRROR"):
        path = project_root() / mirror / corpus / name
        if not path.is_file():
            raise TailfoldError(f"TAILFOLD_MIRROR is set, but there is no {path}. {by_hand}")
        if sha256(path) != checksums[name]:
            raise TailfoldError(f"{path} is not the published file: its checksum differs. {by_hand}")
        return path
    import pooch
    import requests

    pooch.get_logger().setLevel("ERROR")
    try:
        return Path(pooch.retrieve(address, checksums[name], name, cache_folder("downloads") / corpus))
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise TailfoldError(f"Could not download {name} ({cause}). {by_hand}") from error
    except ValueError as error:
        raise TailfoldError(f"{address} is not the published file: its checksum differs. {by_hand}") from error
