"""`python -m tailfold.pipeline STAGE [DATASET]`: how a project made by `tailfold init` runs its stages."""

import sys

from tailfold.pipeline.launch import launch

if __name__ == "__main__":
    launch(*sys.argv[1:])
