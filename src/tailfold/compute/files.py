"""Write files whole or not at all, and fingerprint files, values and code."""

import ast
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

PACKAGE = Path(__file__).parents[1]
Arrays = dict[str, Any]  # of NumPy arrays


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


def write_arrays(path: Path, arrays: Arrays, notes: Any = None) -> None:
    """Save NumPy arrays as safetensors, with JSON-like `notes` in the header."""
    import numpy as np
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    mode = path.stat().st_mode
    try:
        save_file(
            {name: np.require(array, requirements="C") for name, array in arrays.items()},
            path,
            notes and {"notes": json.dumps(notes)},
        )
    except SafetensorError as error:
        raise OSError(f"Cannot write {path}: {error}") from error
    path.chmod(mode)  # safetensors leaves a file that no other account, such as a server's, can read


def map_arrays(path: Path) -> Arrays:
    """The arrays of a safetensors file, read from the disk only as they are used."""
    import numpy as np

    content = np.memmap(path, np.uint8, "r")
    start = 8 + int(content[:8].view("<u8")[0])
    types = {"BOOL": "?", "I64": "<i8", "F16": "<f2", "F32": "<f4", "F64": "<f8"}
    return {
        name: np.asarray(content[start:][slice(*entry["data_offsets"])])
        .view(types[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in json.loads(content[8:start].tobytes()).items()
    }


def digest(*parts: Any) -> str:
    """A stable key for JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def data_files(folder: Path) -> list[Path]:
    """What is read of an encoder's folder, or of a folder of features."""
    kinds = (".json", ".model", ".raw", ".safetensors", ".txt")
    return sorted(path for path in folder.iterdir() if path.suffix in kinds)


def folder_revision(folder: Path, without: str = "") -> str:
    """What stands for a commit, for an encoder in a folder."""
    return digest({path.name: sha256(path) for path in data_files(folder) if path.suffix != without})


@cache
def code_digest(*patterns: str) -> str:
    """A key for what those modules of this package do. Comments, docstrings and layout do not change it."""
    trees = [ast.parse(path.read_bytes()) for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return digest(list(map(ast.unparse, trees)))


def link(source: Path, target: Path) -> None:
    """Give a finished file a second name. It takes no space, unless the file system cannot link."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # it may be a link itself, and a copy would write through it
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
