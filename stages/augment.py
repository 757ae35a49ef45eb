"""The augment stage. Its work is in src/tailfold/pipeline/augment.py."""

import checkout

if __name__ == "__main__":
    checkout.run("augment")
