"""The publish stage. Its work is in src/tailfold/pipeline/publish.py."""

import checkout

if __name__ == "__main__":
    checkout.run("publish")
