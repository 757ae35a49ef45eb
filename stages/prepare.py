"""The prepare stage. Its work is in src/tailfold/pipeline/data_stages.py."""

import checkout

if __name__ == "__main__":
    checkout.run("prepare")
