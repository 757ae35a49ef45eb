"""The ensemble stage. Its work is in src/tailfold/pipeline/result_stages.py."""

import checkout

if __name__ == "__main__":
    checkout.run("ensemble")
