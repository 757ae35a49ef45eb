"""The contract between a head and the training loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn

from tailfold.examples import Example
from tailfold.heads.inputs import Spans


@dataclass
class Output:
    logits: Tensor  # (units, columns)


# From a batch's output, and the batch's positions among the training examples, to its loss.
Objective = Callable[[Any, np.ndarray], Tensor]


class Head(nn.Module):
    def prepare(self, sample: Callable[[], Spans], training: Sequence[Example]) -> Objective:
        """Take what is needed from the training examples, before the first step, and return their loss.

        `sample` reads some of them, which costs a pass through any layers that train.
        """
        raise NotImplementedError
