"""Move between a flat run of items and a padded block, with indices from the host so that no GPU is waited for."""

import numpy as np
from torch import Tensor

from tailfold.devices import to_device


class Grid:
    def __init__(self, lengths: np.ndarray) -> None:
        real = np.arange(lengths.max()) < lengths[:, None]
        self.items = int(lengths.sum())
        self.mask = to_device(real)  # (rows, longest)
        self.is_full = bool(real.all())
        self._slots = to_device(np.flatnonzero(real))

    def pad(self, flat: Tensor, fill: float = 0) -> Tensor:
        """(items, ...) to (rows, longest, ...)."""
        if not self.is_full:
            flat = flat.new_full((self.mask.numel(), *flat.shape[1:]), fill).index_copy_(0, self._slots, flat)
        return flat.unflatten(0, self.mask.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self.is_full else flat.index_select(0, self._slots)
