"""A feature set with everything resolved: the exact encoder, and which of its layers do what."""

from pathlib import Path

from tailfold.config.schema import FeatureSet, Pooling, Section
from tailfold.errors import TailfoldError


class Spec(Section):
    """Layers count from 1; layer 0 is the embeddings."""

    encoder: str
    revision: str
    hidden_size: int
    layers: list[int]
    pooling: list[Pooling]
    token_layer: int | None
    frozen_layers: int | None  # the trunk's depth; None when even the embeddings train
    max_tokens: int
    pools_segments: bool
    precision: str

    @property
    def folder(self) -> Path | None:
        """None for an encoder that is named on the hub."""
        return Path(self.encoder) if Path(self.encoder).is_absolute() else None

    def at(self, folder: Path | None) -> "Spec":
        """The same, reading a copy of the encoder if one is given."""
        return self.model_copy(update={"encoder": str(folder.resolve())}) if folder else self

    @property
    def depth(self) -> int:
        """The last layer that anything reads. Layers above it never run."""
        return max(*self.layers, self.token_layer or 0)

    @property
    def fine_tunes(self) -> bool:
        return self.frozen_layers != self.depth

    @property
    def vector_size(self) -> int:
        return len(self.layers) * len(self.pooling) * self.hidden_size

    def is_frozen(self, layer: int) -> bool:
        return self.frozen_layers is not None and layer <= self.frozen_layers

    @property
    def stored_token_layers(self) -> list[int]:
        """The trunk's layers that are kept token by token: for the head to pool, or for the top layers."""
        wanted = (self.token_layer, self.frozen_layers if self.fine_tunes else None)
        return sorted({layer for layer in wanted if layer is not None and self.is_frozen(layer)})


def plan_layers(settings: FeatureSet, count: int) -> tuple[list[int], int | None, int | None]:
    """The pooled layers, the token layer and the trunk's depth, for an encoder with `count` layers."""

    def resolve(layer: int, key: str) -> int:
        if not -count <= layer <= count:
            raise TailfoldError(
                f"{key}: {settings.encoder} has no layer {layer}. Valid: 0 to {count}, or -1 for the last."
            )
        return layer if layer >= 0 else count + 1 + layer

    thirds = [max(1, round(count * third / 3)) for third in (1, 2, 3)]
    wanted = thirds if settings.layers == "auto" else settings.layers
    layers = sorted({resolve(layer, "layers") for layer in wanted})
    token_layer = thirds[1] if settings.token_layer == "auto" else settings.token_layer
    if token_layer is not None:
        token_layer = resolve(token_layer, "token_layer")
    depth = max(*layers, token_layer or 0)
    if depth == 0:
        raise TailfoldError(f"layers: name at least one layer from 1 to {count}.")
    if settings.trainable_layers == "all":
        return layers, token_layer, None
    if settings.trainable_layers > depth:
        raise TailfoldError(
            f"trainable_layers: {settings.trainable_layers} is more than the {depth} layers in use. "
            f"Valid: 0 to {depth}, or all."
        )
    return layers, token_layer, depth - settings.trainable_layers
