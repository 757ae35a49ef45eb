"""The ensemble stage. Its work is in src/tailfold/pipeline/ensemble.py."""

import checkout

if __name__ == "__main__":
    checkout.run("ensemble")
