"""`./run PRESET [-S key=value ...]`: a DVC experiment whose overrides do not outlast it.

`dvc exp run` writes its overrides into params.yaml. They are taken out again afterwards or, if the run was
killed, at the start of the next one. Edits that the user made meanwhile stay.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from ruamel.yaml import YAML

from tailfold.compute.files import atomic, read_json, write_json
from tailfold.config.params import load_params
from tailfold.errors import TailfoldError, choices, short_errors

PARAMS, PRESETS, PENDING = Path("params.yaml"), Path("presets"), Path(".tailfold/overrides.json")
_ABSENT = object()


def main() -> int:
    parser = argparse.ArgumentParser("./run", allow_abbrev=False)
    parser.add_argument("-S", "--set-param", action="append", default=[], dest="overrides")
    arguments = sys.argv[1:]
    preset = arguments.pop(0) if arguments and not arguments[0].startswith("-") else None
    options, for_dvc = parser.parse_known_args(arguments)
    overrides = appending((read_preset(preset) if preset else []) + options.overrides)
    experiment = ["exp", "run", *(f"--set-param={override}" for override in overrides), *for_dvc]
    PENDING.parent.mkdir(exist_ok=True)
    try:
        with FileLock(PENDING.with_suffix(".lock"), timeout=0):
            restore()
            if not overrides:
                return _dvc(["repro", *for_dvc])
            if "--queue" not in for_dvc:  # a queued experiment leaves the workspace alone, and may be a sweep
                _remember(overrides)
            try:
                return _dvc(experiment)
            finally:
                restore()
    except Timeout:
        raise TailfoldError("Another ./run is at work in this folder. Wait for it to end.") from None


def appending(overrides: list[str]) -> list[str]:
    """With ++, a parameter need not be in the file already, and a misspelt one gets our own message."""
    return [override if override.startswith(("+", "~")) else f"++{override}" for override in overrides]


def read_preset(name: str) -> list[str]:
    if not (PRESETS / name).is_file():
        known = [*sorted(path.name for path in PRESETS.iterdir()), "show", "test", "ui"]
        raise TailfoldError(f"There is no preset '{name}'. {choices(name, known)}")
    lines = map(str.strip, (PRESETS / name).read_text(encoding="utf-8").splitlines())
    return [line.removeprefix("-S").strip() for line in lines if line and not line.startswith("#")]


def with_overrides(text: str, overrides: list[str]) -> str:
    """What DVC will make of params.yaml, checked."""
    from dvc.exceptions import InvalidArgumentError
    from dvc.utils.hydra import apply_overrides

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, PARAMS.name)
        copy.write_text(text, encoding="utf-8")
        try:
            apply_overrides(copy, overrides)
        except InvalidArgumentError as error:
            raise TailfoldError(f"An override is not valid: {error.__cause__}") from None
        load_params(copy)
        return copy.read_text(encoding="utf-8")


def _remember(overrides: list[str]) -> None:
    before = PARAMS.read_text(encoding="utf-8")
    branch = subprocess.run(["git", "symbolic-ref", "-q", "HEAD"], capture_output=True, text=True).stdout.strip()
    with atomic(PENDING) as scratch:
        write_json(scratch, {"before": before, "applied": with_overrides(before, overrides), "branch": branch})


def restore() -> None:
    if not PENDING.exists():
        return
    pending, current = read_json(PENDING), PARAMS.read_text(encoding="utf-8")
    with atomic(PARAMS) as scratch:
        if current in (pending["before"], pending["applied"]):
            scratch.write_text(pending["before"], encoding="utf-8")
        else:
            load_params(PARAMS)  # a broken edit gets its message, and is left as it is
            yaml = YAML()
            edited = yaml.load(current)
            _undo(edited, yaml.load(pending["applied"]), yaml.load(pending["before"]))
            yaml.dump(edited, scratch)
            load_params(scratch)
    _reattach(pending["branch"])
    PENDING.unlink()


def _undo(edited: Any, applied: Any, before: Any) -> None:
    """Put back each value that the overrides changed, unless the user has changed it since."""
    for key in {**before, **applied}:
        now, overridden, original = (side.get(key, _ABSENT) for side in (edited, applied, before))
        if all(isinstance(value, dict) for value in (now, overridden, original)):
            _undo(now, overridden, original)
        elif now == overridden != original:
            if original is _ABSENT:
                del edited[key]
            else:
                edited[key] = original
                # A comment sits differently beside a list in brackets, and in the wrong place it breaks the file.
                edited.ca.items.pop(key, None)
                if key in before.ca.items:
                    edited.ca.items[key] = before.ca.items[key]


def _reattach(branch: str) -> None:
    """A killed `dvc exp run` leaves git on a detached HEAD, at the branch's own commit."""
    commits = subprocess.run(["git", "rev-parse", "HEAD", branch], capture_output=True, text=True).stdout.split()
    detached = subprocess.run(["git", "symbolic-ref", "-q", "HEAD"], capture_output=True).returncode != 0
    if branch and detached and len(commits) == 2 and commits[0] == commits[1]:
        subprocess.run(["git", "symbolic-ref", "HEAD", branch], check=True)


def _dvc(arguments: list[str]) -> int:
    with subprocess.Popen([sys.executable, "-m", "dvc", *arguments]) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # DVC gets Ctrl-C too, and must finish first
        return process.wait()


if __name__ == "__main__":
    with short_errors():
        sys.exit(main())
