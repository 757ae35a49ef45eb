import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from support import SMALL_ENCODER, save_tiny_encoder
from tailfold.compute.runtime import Runtime
from tailfold.config.schema import FeatureSet, LabelRecipe
from tailfold.encoders.cache import cache_key, open_cache
from tailfold.encoders.encode import encode_missing
from tailfold.encoders.features import map_features, write_features
from tailfold.encoders.pretrained import load_encoder, resolve
from tailfold.encoders.trunk import Trunk, shards
from tailfold.encoders.windows import ID, SPAN, Windower, window_lengths
from tailfold.errors import TailfoldError
from tailfold.members.neural.network import Network
from tailfold.tasks import MultilabelTask

TEXTS = [["A short one"], ["A rather longer text, to make the batch uneven"], [""]]
ARCHITECTURES = {
    "bert": {},
    "roberta": {"pad_token_id": 0},
    "xlm-roberta": {"pad_token_id": 0},
    "camembert": {"pad_token_id": 0},
    "mpnet": {},
    "distilbert": {"hidden_dim": 64},
    "electra": {"embedding_size": 16},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
    "modernbert": {"pad_token_id": 0, "local_attention": 4},
    "albert": {},
}


def spec_of(encoder, segments=False, precision="fp32", **settings):
    return resolve(
        FeatureSet(**{"encoder": str(encoder), "token_layer": None, **settings}), segments, precision, Path()
    )


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return transformers.AutoTokenizer.from_pretrained(tiny_encoder)


@pytest.mark.parametrize("kind", [*ARCHITECTURES, "pretrained"])
@torch.no_grad()
def test_a_cached_trunk_and_the_top_layers_equal_the_whole_encoder(kind, tmp_path, tokenizer):
    encoder = SMALL_ENCODER if kind == "pretrained" else save_tiny_encoder(tmp_path, kind, **ARCHITECTURES[kind])
    whole, expected = transformers.AutoModel.from_pretrained(encoder), []
    for (text,) in TEXTS:
        output = whole(tokenizer(text, return_tensors="pt").input_ids, output_hidden_states=True)
        layers = (output.hidden_states[1][0], output.last_hidden_state[0])
        expected.append(torch.cat([vector for h in layers for vector in (h.mean(0), h.amax(0), h[0])]))
    for trainable in (0, "all") if kind == "albert" else (0, 1, 3, "all"):
        spec = spec_of(encoder, layers=[1, -1], pooling=["mean", "max", "first"], trainable_layers=trainable)
        network = Network(MultilabelTask(["a"]), LabelRecipe(precision="fp32"), spec).eval()
        features = Trunk(spec).encode(TEXTS)
        torch.testing.assert_close(network.read(features).vectors, torch.stack(expected), atol=5e-3, rtol=2e-3)
        if network.top:  # in training, uneven texts share one padded batch
            network.top.training = True
            torch.testing.assert_close(network.read(features).vectors, torch.stack(expected), atol=5e-3, rtol=2e-3)


@pytest.mark.parametrize("kind", ["bert", "mpnet"])
@pytest.mark.parametrize("training", [False, True])
def test_the_packed_pass_runs_in_mixed_precision(kind, training, tmp_path):
    spec = spec_of(save_tiny_encoder(tmp_path, kind), trainable_layers="all")
    top, table = Network(MultilabelTask(["a"]), LabelRecipe(), spec).eval().top, Trunk(spec).encode(TEXTS).table
    top.training = training
    with torch.autocast("cpu", torch.bfloat16):
        mixed = top(table, None)[3]
    torch.testing.assert_close(mixed, top(table, None)[3], atol=0.05, rtol=0)


def test_layers_above_the_last_one_read_are_dropped(tiny_encoder):
    assert len(Trunk(spec_of(tiny_encoder, layers=[1])).layers.encoder.encoder.layer) == 1


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6), st.integers(16, 40), st.booleans())
def test_windows_own_every_token_exactly_once(tokenizer, lengths, limit, by_segment):
    segments = [" ".join(str(n % 10) for n in range(length)) for length in lengths]
    (table,) = Windower(tokenizer, limit, by_segment)([segments])
    assert window_lengths(table).max() <= limit
    owned = table[(table[:, SPAN] >= 0) & (table[:, ID] != tokenizer.cls_token_id)]
    tokens = [tokenizer(text).input_ids[1 : -1 if by_segment and text else None] for text in segments]
    expected = [(token, n * by_segment) for n, own in enumerate(tokens) for token in own]
    assert list(map(tuple, owned[:, [ID, SPAN]].tolist())) == expected


@pytest.mark.parametrize("pooling", ["mean", "first"])
def test_the_end_of_a_long_text_is_read(tiny_encoder, pooling):
    trunk = Trunk(spec_of(tiny_encoder, pooling=pooling, max_tokens=16))
    first, second = trunk.encode([["word " * 100 + ending] for ending in ("good good good", "bad bad bad")]).vectors
    assert (first != second).any()


def test_a_special_token_in_a_text_is_plain_text(tokenizer):
    (table,) = Windower(tokenizer, 32, False)([["a [SEP] b"]])
    assert (table[:, ID] == tokenizer.sep_token_id).sum() == 1


def test_the_cache_encodes_a_text_once_and_returns_what_the_trunk_does(tmp_path, tiny_encoder):
    spec = spec_of(tiny_encoder, token_layer=2)
    with open_cache(tmp_path, cache_key(spec, "cpu")) as cache:
        assert encode_missing(cache, spec, TEXTS[:2] * 2, Runtime(tmp_path), "") == 2
    with open_cache(tmp_path, cache_key(spec, "cpu")) as cache:
        assert encode_missing(cache, spec, TEXTS, Runtime(tmp_path), "") == 1
        write_features(tmp_path / "out", cache.read(TEXTS))
    for name, expected in Trunk(spec).encode(TEXTS).arrays().items():
        np.testing.assert_allclose(map_features(tmp_path / "out").arrays()[name], expected, atol=2e-3)
    assert cache_key(spec, "cuda") != cache_key(spec, "cpu") != cache_key(spec_of(tiny_encoder, token_layer=1), "cpu")


@pytest.mark.parametrize("lost", [100, 50_000])
def test_a_truncated_cache_is_named_and_removed(tmp_path, tiny_encoder, lost):
    spec, texts = spec_of(tiny_encoder, token_layer=2), [["word " * length] for length in range(60)]
    with open_cache(tmp_path, "key") as cache:
        encode_missing(cache, spec, texts, Runtime(tmp_path), "")
    os.truncate(tmp_path / "key.sqlite", (tmp_path / "key.sqlite").stat().st_size - lost)
    with pytest.raises(TailfoldError, match=r"key\.sqlite was damaged"), open_cache(tmp_path, "key") as cache:
        list(cache.read(texts))
    assert not (tmp_path / "key.sqlite").exists()


@given(st.lists(st.integers(1, 5000), max_size=30), st.sets(st.integers(0, 10)))
def test_unfinished_shards_come_out_the_same_after_a_stop(lengths, finished):
    tables = [np.zeros(length) for length in lengths]
    left = [shard for number, shard in enumerate(shards(tables)) if number not in finished]
    rows = sorted(row for shard in left for row in shard)
    assert [[rows[at] for at in shard] for shard in shards([tables[row] for row in rows])] == left


def test_no_kernel_comes_from_the_hub(tiny_encoder):
    assert not load_encoder(spec_of(tiny_encoder)).use_kernels


def test_a_named_encoders_revision_is_recorded():
    assert len(spec_of(SMALL_ENCODER).revision) == 40


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"layers": [4]}, "no layer 4. Valid: 0 to 3"), ({"trainable_layers": 4}, "Valid: 0 to 3, or all")],
)
def test_layers_are_checked_against_the_encoder(tiny_encoder, settings, message):
    with pytest.raises(TailfoldError, match=message):
        spec_of(tiny_encoder, **settings)


def test_missing_or_changed_weights_are_errors(tmp_path):
    spec = spec_of(save_tiny_encoder(tmp_path))
    weights = safetensors.torch.load_file(tmp_path / "model.safetensors")
    del weights["encoder.layer.0.output.dense.weight"]
    safetensors.torch.save_file(weights, tmp_path / "other")
    (tmp_path / "other").replace(tmp_path / "model.safetensors")
    with pytest.raises(TailfoldError, match="not the one that the features came from"):
        load_encoder(spec)
    with pytest.raises(TailfoldError, match="would be random"):
        load_encoder(spec_of(tmp_path))
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(TailfoldError, match="Cannot load the encoder"):
        load_encoder(spec_of(tmp_path))
