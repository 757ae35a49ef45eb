from pathlib import Path
from typing import Any


def write_report(path: Path, *content: Any) -> None:
    path.write_text("")
