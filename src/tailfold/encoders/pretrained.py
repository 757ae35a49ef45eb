"""Find and load a Hugging Face encoder, by name or folder. Only safetensors load, and no remote code runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from tailfold.compute.files import folder_revision
from tailfold.config.schema import FeatureSet
from tailfold.encoders.spec import Spec, plan_layers
from tailfold.errors import TailfoldError

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def resolve(settings: FeatureSet, pools_segments: bool, precision: str, root: Path) -> Spec:
    """Pin a feature set to one revision of its encoder, and check it against that encoder's shape."""
    with _explained(settings.encoder):
        if (folder := root / Path(settings.encoder).expanduser()).is_dir():
            encoder, revision = str(folder.resolve()), folder_revision(folder)
        else:
            found = transformers.utils.cached_file(settings.encoder, "config.json", revision=settings.revision)
            encoder, revision = settings.encoder, Path(found).parent.name
        config = _load(transformers.AutoConfig, encoder, revision)
        tokenizer = _load(transformers.AutoTokenizer, encoder, revision)
    if config.is_encoder_decoder:
        raise TailfoldError(f"{encoder} is an encoder-decoder. Name an encoder, such as a BERT or RoBERTa.")
    layers, token_layer, frozen_layers = plan_layers(settings, config.num_hidden_layers)
    positions = getattr(config, "max_position_embeddings", settings.max_tokens)
    if positions < tokenizer.model_max_length or positions % 8:
        positions -= 2  # RoBERTa's family keeps two positions for padding, and a tokenizer may not say so
    return Spec(
        encoder=encoder,
        revision=revision,
        hidden_size=config.hidden_size,
        layers=layers,
        pooling=list(dict.fromkeys(settings.pooling)),
        token_layer=token_layer,
        frozen_layers=frozen_layers,
        max_tokens=min(settings.max_tokens, tokenizer.model_max_length, positions),
        pools_segments=pools_segments,
        precision=precision,
    )


def load_tokenizer(spec: Spec) -> Any:
    with _explained(spec.encoder):
        return _load(transformers.AutoTokenizer, spec.encoder, spec.revision)


def load_encoder(spec: Spec) -> Any:
    with _explained(spec.encoder):
        # A model of format 1 has a revision that leaves out SentencePiece files.
        if spec.folder and not any(
            folder_revision(spec.folder, without) == spec.revision for without in ("", ".model")
        ):
            raise TailfoldError(
                f"The encoder in {spec.encoder} is not the one that the features came from. "
                "Put the original back, or train again with `dvc repro --force`."
            )
        model, report = _load(
            transformers.AutoModel,
            spec.encoder,
            spec.revision,
            use_safetensors=True,
            use_kernels=False,  # or transformers would fetch compiled layers from the hub, and run them
            dtype=torch.float32,
            output_loading_info=True,
        )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler")):
        raise TailfoldError(
            f"{spec.encoder} has no weights for {missing[0]}, which would be random. Use a complete checkpoint."
        )
    return model


def _load(loader: Any, encoder: str, revision: str, **options: Any) -> Any:
    options |= {"revision": None if Path(encoder).is_absolute() else revision, "trust_remote_code": False}
    # A pinned revision cannot change, so the hub is asked only for what is not here yet. A tokenizer
    # would not fail on a missing file, but come out empty.
    if loader is not transformers.AutoTokenizer:
        try:
            return loader.from_pretrained(encoder, local_files_only=True, **options)
        except OSError:
            pass
    return loader.from_pretrained(encoder, **options)


@contextmanager
def _explained(encoder: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise TailfoldError(
            f"Cannot load the encoder {encoder}: {str(error).splitlines()[0]}\n"
            "Check the name and the network, or download it by hand, with safetensors weights, and set "
            "`encoder` to its folder."
        ) from error
