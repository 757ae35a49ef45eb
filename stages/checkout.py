"""Run a stage with the source that lies beside this script.

Under `dvc exp run --temp` or `--queue`, an editable install would import the workspace's source, not the
experiment's copy.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))


def run(stage: str) -> None:
    from tailfold.pipeline.launch import launch

    launch(stage, *sys.argv[1:])
