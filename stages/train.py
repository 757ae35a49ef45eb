"""The train stage. Its work is in src/tailfold/pipeline/training_stages.py."""

import checkout

if __name__ == "__main__":
    checkout.run("train")
