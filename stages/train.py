"""The train stage. Its work is in src/tailfold/pipeline/train.py."""

import checkout

if __name__ == "__main__":
    checkout.run("train")
