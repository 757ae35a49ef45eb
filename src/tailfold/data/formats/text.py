"""Open a text file, which may be compressed, as lines."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from tailfold.data.limits import JSON_CHARACTERS, LINE_CHARACTERS
from tailfold.data.records import fault
from tailfold.errors import TailfoldError

STANDARD_INPUT = Path("-")


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else path.name


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _DECOMPRESSORS


def format_suffix(path: Path) -> str:
    """The suffix of what the file holds: `.csv` for rows.csv.gz."""
    if path.suffix.lower() == ".zip":
        with _decompressing(path), _open_zip(path) as member:
            return PurePath(member.name).suffix.lower()
    return (PurePath(path.stem) if is_compressed(path) else path).suffix.lower()


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[Iterator[str]]:
    longest = JSON_CHARACTERS if format_suffix(path) == ".json" else LINE_CHARACTERS
    opener = _DECOMPRESSORS.get(path.suffix.lower(), io.FileIO)
    with _decompressing(path), sys.stdin.buffer if path == STANDARD_INPUT else opener(path) as content:
        yield _lines(io.TextIOWrapper(content, encoding), source_name(path), longest)


def _lines(file: io.TextIOWrapper, source: str, longest: int) -> Iterator[str]:
    row = 1
    try:
        line = file.readline(longest + 1).removeprefix("\ufeff")
        while line:
            if len(line) > longest:
                raise fault(source, row, f"the line is over {longest:,} characters. Put each row on its own.")
            yield line
            row += 1
            line = file.readline(longest + 1)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # bytes are decoded a block ahead of the lines
            row += error.object.count(b"\n", 0, error.start)
        raise fault(
            source,
            row,
            f"this is not {file.encoding.upper()} text. Save it as UTF-8, or name its encoding with `encoding` "
            "(--encoding), such as cp1252 or utf-16.",
        ) from None


@contextmanager
def _decompressing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if not is_compressed(path) or getattr(error, "errno", None):
            raise
        raise TailfoldError(f"{path.name} is not a whole {path.suffix} file ({error}). Copy it again.") from None


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files of its own.
        names = [name for name in archive.namelist() if not (name.endswith("/") or PurePath(name).name[:1] == ".")]
        if len(names) != 1:
            raise TailfoldError(f"{path.name} holds {len(names)} files. Unpack it, and name the one to read.")
        try:
            return archive.open(names[0])
        except RuntimeError:
            raise TailfoldError(f"{path.name} needs a password or a rare method. Unpack it first.") from None


def _open_zstandard(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstandard,
    ".zip": _open_zip,
}
