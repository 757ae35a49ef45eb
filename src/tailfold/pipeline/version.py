"""Record which tailfold is installed. In a project made by `tailfold init`, every stage depends on this."""

from pathlib import Path

from tailfold import __version__
from tailfold.files import code_digest, write_json
from tailfold.settings.params import Params

VERSION_FILE = "work/tailfold.json"


def run(params: Params) -> None:
    write_json(Path(VERSION_FILE), {"version": __version__, "code": code_digest(".")})
