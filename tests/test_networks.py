"""One contract for every head: it fits a tiny set, survives saving, and ignores its batch."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from support import ROOT, SMALL_ENCODER
from tailfold.compute.devices import best_device
from tailfold.config.schema import TASKS, FeatureSet, Neural, PrepareDocuments, PrepareRows
from tailfold.encoders.pretrained import resolve
from tailfold.encoders.trunk import Trunk
from tailfold.errors import TailfoldError
from tailfold.members.neural.head import Dropout, projected_maximum
from tailfold.members.neural.loop import fit, length_grouped_batches, validation_scores
from tailfold.members.neural.network import Network
from tailfold.members.neural.stepper import Stepper, rate_factor
from tailfold.tasks import read_dataset

ROWS = (PrepareRows(text="premise", labels="labels", max_rows=16), "arguments.csv")
STORIES = (PrepareDocuments(max_rows=12), "stories.jsonl")
PLAIN_JCB = {"clause_weight": 1, "ranking_weight": 0, "emotion_prior": False}
NOTHING = {"emotion_clues": False, "cause_clues": False, "emotion_guidance": False, "asymmetry_weight": 0}
PAPER = {"layers": [-1], "token_layer": None, "trainable_layers": "all"}
CASES = {
    "mlp": (ROWS, {}, {}),
    "mlp over a tuned layer": (ROWS, {"token_layer": 3, "trainable_layers": 1}, {"loss": "db"}),
    "PAI": (ROWS, {**PAPER, "pooling": "first"}, {"head": "linear", "loss": "cb_ntr", "epochs": 50}),
    "pairs": (STORIES, {}, {"graph_layers": 2, "loss": "focal"}),
    "JCB": (STORIES, PAPER, PLAIN_JCB),
    "clause encoder alone": (
        STORIES,
        {},
        {**PLAIN_JCB, **NOTHING, "contrastive_weight": 0, "graph_layers": 0, "epochs": 80},
    ),
}


class Training:
    def __init__(self, encoder, data, features, recipe):
        corpus, _ = read_dataset(data[0], {"train": ROOT / "data" / data[1]})
        self.task, self.examples, self.rows = corpus.task, corpus.examples, np.arange(len(corpus.examples))
        self.spec = resolve(FeatureSet(encoder=str(encoder), **features), self.task.pools_segments, "auto", Path())
        quick = {"epochs": 30, "width": 32, "dropout": 0, "learning_rate": 0.01, "encoder_learning_rate": 0.003}
        self.recipe = TASKS[self.task.name].neural(**{**quick, "patience": None, "weight_decay": 0, **recipe})
        self.features = Trunk(self.spec).encode([example.views["text"] for example in self.examples])
        self.targets = corpus.targets
        torch.manual_seed(0)
        self.network = Network(self.task, self.recipe, self.spec)

    def fit(self, monitor=lambda network: {}, checkpoint=None):
        given = (self.network, self.recipe, self.features, self.rows, self.examples)
        return fit(*given, monitor, lambda *_: None, checkpoint)

    def average_precision(self):
        return validation_scores(self.network.predict(self.features, self.rows), self.targets)[
            "validation_average_precision"
        ]


@pytest.mark.parametrize("case", CASES)
def test_the_contract(case, tiny_encoder):
    training = Training(tiny_encoder, *CASES[case])
    assert training.average_precision() < 0.6
    training.fit()
    assert training.average_precision() > 0.95
    together = training.network.predict(training.features, training.rows)

    loaded = Network(training.task, training.recipe, training.spec)
    loaded.restore(safetensors.torch.load(safetensors.torch.save(training.network.learnt_state())))
    assert (loaded.predict(training.features, training.rows) == together).all()

    alone = [loaded.predict(training.features, np.array([row])) for row in training.rows]
    np.testing.assert_allclose(np.concatenate(alone), together, atol=0.01 if training.spec.fine_tunes else 1e-4)


@pytest.mark.parametrize("case", ["PAI", "JCB"])
def test_full_fine_tuning_fits_with_a_pretrained_encoder(case):
    data, features, recipe = CASES[case]
    training = Training(SMALL_ENCODER, data, features, {**recipe, "epochs": 20, "encoder_learning_rate": 2e-4})
    embeddings = training.network.top.encoder.embeddings.word_embeddings.weight
    before = embeddings.detach().clone()
    training.fit()
    assert training.average_precision() > 0.9 and (embeddings != before).any()


def test_early_stopping_keeps_the_best_epochs_weights(tiny_encoder):
    training = Training(tiny_encoder, ROWS, {}, {"patience": 2})
    scores, seen = iter([0.1, 0.5, 0.4, 0.3, 0.9]), []

    def monitor(network):
        seen.append(network.predict(training.features, training.rows))
        return {"validation_average_precision": next(scores)}

    curve, kept = training.fit(monitor)
    assert (len(curve), kept) == (4, 2)
    assert (training.network.predict(training.features, training.rows) == seen[1]).all()


def test_a_loss_that_is_not_a_number_stops_the_job(tiny_encoder):
    with pytest.raises(TailfoldError, match="the loss became nan in epoch"):
        Training(tiny_encoder, ROWS, {}, {"learning_rate": 1e30}).fit()


@pytest.mark.parametrize("case", ["PAI", "JCB"])
def test_a_resumed_job_equals_an_unbroken_one(case, tiny_encoder, tmp_path):
    data, features, recipe = CASES[case]

    def train(scores):
        training = Training(tiny_encoder, data, features, {**recipe, "epochs": 5, "dropout": 0.2, "patience": 4})
        left = iter(scores)
        result = training.fit(lambda _: {"validation_average_precision": next(left)}, tmp_path / "checkpoint")
        return result, training.network.predict(training.features, training.rows).tolist()

    scores = [0.1, 0.5, 0.4, 0.3, 0.2]
    unbroken = train(scores)
    (tmp_path / "checkpoint").write_bytes((tmp_path / "checkpoint").read_bytes()[:-1])  # so it starts again
    with pytest.raises(StopIteration):
        train(scores[:3])
    assert train(scores[3:]) == unbroken


@pytest.mark.parametrize("case", ["mlp over a tuned layer", "JCB"])
def test_a_batch_that_does_not_fit_is_split_and_keeps_its_gradient(case, tiny_encoder):
    data, features, recipe = CASES[case]
    # The contrastive loss draws its negatives at random.
    exact = {**recipe, "precision": "fp32"} | ({"contrastive_weight": 0} if data is STORIES else {})
    training = Training(tiny_encoder, data, features, exact)
    network = training.network.eval()
    with torch.no_grad():
        objective = network.head.prepare(lambda: network.read(training.features), training.examples)

    def gradient(room):
        def loss(batch):
            value = objective(network(training.features.take(batch)), batch)
            if len(batch) > room:
                value.backward()  # memory can run out with part of the gradient summed
                raise torch.OutOfMemoryError
            return value

        total = Stepper(network, training.recipe, 1, loss).backward(training.rows[:11])
        return total, [parameter.grad for parameter in network.parameters() if parameter.grad is not None]

    torch.testing.assert_close(gradient(3), gradient(11), atol=1e-4, rtol=1e-3)
    with pytest.raises(TailfoldError, match="one example does not fit"):
        gradient(0)


def test_the_quick_token_maximum_equals_autograd():
    torch.manual_seed(0)
    project, spans = torch.nn.Linear(6, 5), np.array([-1, 0, 0, -1, 0, 1, 2, 2, -1])
    tokens, upstream = torch.randn(9, 6), torch.randn(3, 5)
    quick = projected_maximum(tokens, project, spans, 3)
    slow = torch.stack([project(tokens[spans == span]).amax(dim=0) for span in range(3)])
    results = [(each, torch.autograd.grad(each, list(project.parameters()), upstream)) for each in (quick, slow)]
    torch.testing.assert_close(*results)


def test_warm_up_then_polynomial_decay():
    assert [rate_factor(step, 6, Neural(warmup=2)) for step in range(6)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert rate_factor(55, 100, Neural(warmup=0.1, decay_power=0.01)) == pytest.approx(0.5**0.01)


def test_batches_hold_each_row_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(5, 100, 1000)
    batches = length_grouped_batches(lengths, 16, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.1 * lengths.sum()


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(999, 101))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("case", CASES)
def test_a_training_pass_never_reads_a_value_back_from_the_device(case, tiny_encoder, monkeypatch, request):
    """Each such read would stall a GPU. Tensors on the meta device have no values, so there it is an error."""
    training = Training(tiny_encoder, *CASES[case])
    monkeypatch.setenv("TAILFOLD_DEVICE", "meta")
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())
    monkeypatch.setattr("tailfold.members.neural.head.SpanEmbedder.fit", lambda *_: None)
    best_device.cache_clear()
    request.addfinalizer(best_device.cache_clear)
    network = Network(training.task, training.recipe, training.spec).train()
    objective = network.head.prepare(lambda: network.read(training.features), training.examples)
    objective(network(training.features), training.rows).backward()
    assert all(weight.grad.is_meta for weight in network.head.parameters() if weight.grad is not None)
    assert next(network.head.parameters()).grad is not None
