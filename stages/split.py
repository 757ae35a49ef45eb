"""The split stage. Its work is in src/tailfold/pipeline/split.py."""

import checkout

if __name__ == "__main__":
    checkout.run("split")
