"""The encode stage. Its work is in src/tailfold/pipeline/encode.py."""

import checkout

if __name__ == "__main__":
    checkout.run("encode")
