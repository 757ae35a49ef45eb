"""The pair head's parts, against worked values and slow versions that follow the paper's notation."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tailfold.tasks.multilabel.losses import bce
from tailfold.tasks.pairs import constraints
from tailfold.tasks.pairs.boundary import ClueAlignment, EmotionGuidance
from tailfold.tasks.pairs.graph import GraphLayer, Nodes
from tailfold.tasks.pairs.layout import Gold, Layout
from tailfold.tasks.pairs.task import candidate_pairs

documents = st.lists(st.integers(1, 6), min_size=1, max_size=3)
distances = st.one_of(st.none(), st.integers(0, 4))


def layout_of(counts, distance=None):
    return Layout(np.array(counts), distance)


def ends(layout):
    return list(zip(layout.emotion.tolist(), layout.cause.tolist(), strict=True))


@given(st.integers(0, 12), distances)
def test_distance_filter(clauses, distance):
    expected = [[e, c] for e in range(clauses) for c in range(clauses) if distance is None or abs(e - c) <= distance]
    assert candidate_pairs(clauses, distance).tolist() == expected


def test_worked_constraints():
    layout = layout_of([2])  # pairs 11, 12, 21, 22
    logits = torch.tensor([0.5, 0.2, 0.8, 0.5]).logit()
    gold = Gold(np.array([False, False, True, False]), layout)
    assert constraints.annotation(logits, gold, layout, bce).item() == pytest.approx(-math.log(0.5 * 0.8 * 0.8 * 0.5))
    assert constraints.asymmetry(logits, gold, layout).item() == pytest.approx(math.log(0.2 / 0.8))
    assert constraints.ranking(logits, gold, layout).item() == pytest.approx(-math.log(4 / 6.25))
    # Emotion 2 has two causes, whose centre (1, 0) is 1 from each. Their negatives are 3 and 0.5 away.
    pairs = torch.tensor([[0.0, 3], [2, 0.5], [0, 0], [2, 0]])
    both = Gold(np.array([False, False, True, True]), layout)
    assert constraints.contrastive(pairs, both, torch.tensor([0, 1]), layout, 1).item() == pytest.approx(1.5 / 2)


def test_asymmetry_is_bounded_and_skips_the_diagonal_and_mutual_pairs():
    layout, logits = layout_of([2]), torch.tensor([3.0, -1e4, 1e4, 1])
    one_way = constraints.asymmetry(logits, Gold(np.array([False, False, True, False]), layout), layout)
    assert one_way.item() == pytest.approx(math.log(constraints.MIRROR_FLOOR))
    assert constraints.asymmetry(logits, Gold(np.ones(4, dtype=bool), layout), layout).item() == 0


@given(documents, distances, st.integers(0, 10**6), st.sampled_from([0, 0.3, 1]))
def test_constraints_equal_slow_versions(counts, distance, seed, share):
    torch.manual_seed(seed)
    layout = layout_of(counts, distance)
    pairs, owner = ends(layout), layout.pair_document.tolist()
    gold, logits = Gold((torch.rand(len(pairs)) < share).numpy(), layout), torch.randn(len(pairs), requires_grad=True)
    vectors = torch.randn(len(pairs), 3, requires_grad=True)
    negatives = constraints.sample_negatives(gold, layout)
    true = gold.mask.nonzero()[:, 0].tolist()
    asymmetry = contrastive = ranking = torch.tensor(0.0)
    for n, negative in zip(true, negatives.tolist(), strict=True):
        emotion, cause = pairs[n]
        own = [m for m in range(len(pairs)) if owner[m] == owner[n]]
        cluster, count = [m for m in true if pairs[m][0] == emotion], len(set(own) & set(true))
        if not gold.mask[mirror := pairs.index((cause, emotion))]:
            asymmetry = asymmetry + logits[mirror].sigmoid().clamp(min=0.01).log() - logits[n].sigmoid().log()
        assert negative in (set(own) - set(cluster) or {-1})
        if negative >= 0:
            gap = (vectors[n] - vectors[cluster].mean(0)).norm() - (vectors[n] - vectors[negative]).norm()
            contrastive = contrastive + (gap + 2).clamp(min=0) / count
        ranking = ranking - logits[own].log_softmax(0)[own.index(n)] / count
    found = torch.stack(
        [
            constraints.asymmetry(logits, gold, layout),
            constraints.contrastive(vectors, gold, negatives, layout, 2),
            constraints.ranking(logits, gold, layout),
        ]
    )
    torch.testing.assert_close(found, torch.stack([asymmetry, contrastive, ranking]) / len(counts))
    found.sum().backward()
    assert logits.grad.isfinite().all() and vectors.grad.isfinite().all()


@given(documents, distances)
@torch.no_grad()
def test_graph_equals_equation_5_edge_by_edge(counts, distance):
    torch.manual_seed(0)
    layout, layer = layout_of(counts, distance), GraphLayer(4)
    sizes = (sum(counts), sum(counts), layout.pairs.total, len(counts))
    nodes = Nodes(*(torch.randn(size, 4) for size in sizes))
    owners = (layout.clause_document, layout.clause_document, layout.pair_document)
    edges = [((kind, n), (3, int(d)), layer.global_edge) for kind in range(3) for n, d in enumerate(owners[kind])]
    for n, (emotion, cause) in enumerate(ends(layout)):
        edges += [((2, n), (0, emotion), layer.emotion_pair), ((2, n), (1, cause), layer.cause_pair)]
    for a, b in [(i, j) for i in range(sum(counts)) for j in range(i) if owners[0][i] == owners[0][j]]:
        edges += [((0, a), (0, b), layer.emotion_emotion), ((1, a), (1, b), layer.cause_cause)]
    edges += [(b, a, relation) for a, b, relation in edges]
    found = layer(nodes, layout)
    for kind, n in [(k, m) for k in range(4) for m in range(sizes[k])]:
        heard = torch.stack([relation(nodes[k][m]) for node, (k, m), relation in edges if node == (kind, n)])
        torch.testing.assert_close(found[kind][n], torch.relu(layer.itself(nodes[kind][n]) + heard.mean(0)))


@given(documents)
def test_clue_alignment_equals_equations_10_to_12(counts):
    torch.manual_seed(0)
    align, causes, emotions = ClueAlignment(4), torch.randn(sum(counts), 4), torch.randn(sum(counts), 4)
    expected = [
        c + torch.relu(align.project((c @ e.T).softmax(dim=1) @ e))
        for c, e in zip(causes.split(counts), emotions.split(counts), strict=True)
    ]
    torch.testing.assert_close(align(causes, emotions, layout_of(counts)), torch.cat(expected))


def test_guidance_embeds_the_predicted_emotion():
    guidance = EmotionGuidance(1)
    guidance.embedding.weight.data = torch.tensor([[1.0], [5]])
    assert guidance(torch.zeros(4, 1), torch.tensor([-0.1, 0.1]), layout_of([2]))[:, 0].tolist() == [1, 1, 5, 5]
