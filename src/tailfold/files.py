"""Small file operations that the stages share."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

PACKAGE = Path(__file__).parent


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8")


def json_line(content: Any) -> str:
    return json.dumps(content, ensure_ascii=False) + "\n"


def write_json_lines(path: Path, lines: Iterable[Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(map(json_line, lines))


def write_arrays(path: Path, arrays: dict[str, Any], notes: Any = None) -> None:
    """Save NumPy arrays as safetensors, with JSON-like `notes` in the header."""
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    mode = path.stat().st_mode
    try:
        save_file(arrays, path, notes and {"notes": json.dumps(notes)})
    except SafetensorError as error:
        raise OSError(f"Cannot write {path}: {error}") from error
    path.chmod(mode)  # safetensors leaves a file that no other account, such as a server's, can read


def digest(*parts: Any) -> str:
    """A stable key for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def folder_revision(folder: Path) -> str:
    """What stands for a commit, for an encoder in a folder."""
    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".safetensors", ".txt"))
    return digest({path.name: sha256(path) for path in files})


def code_digest(*parts: str) -> str:
    """A key that changes whenever the named files or folders of this package do."""
    roots = [PACKAGE / part for part in parts]
    paths = [path for root in roots for path in (root, *sorted(root.rglob("*")))]
    return digest([sha256(path) for path in paths if path.is_file() and path.suffix != ".pyc"])


def link(source: Path, target: Path) -> None:
    """Give a finished file a second name. It takes no space, unless the file system cannot link."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex[:8]}.partial.{path.name}")
    try:
        yield scratch
        # A folder that is already there was finished by another process, from the same inputs.
        if not (path.is_dir() and scratch.is_dir()):
            scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)
