"""The fetch stage. Its work is in src/tailfold/pipeline/fetch.py."""

import checkout

if __name__ == "__main__":
    checkout.run("fetch")
