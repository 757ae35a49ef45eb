"""The JCB head: from clause vectors to emotion, cause and pair logits, and its loss (equation 14)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.compute.devices import to_device
from tailfold.config.schema import PairRecipe
from tailfold.data.dataset import Example
from tailfold.encoders.spec import Spec
from tailfold.members.neural.head import Dropout, Head, Objective, Output, SpanEmbedder, Spans
from tailfold.tasks.multilabel.losses import bce, focal
from tailfold.tasks.pairs import constraints
from tailfold.tasks.pairs.boundary import ClueAlignment, EmotionGuidance
from tailfold.tasks.pairs.graph import GraphLayer, Nodes
from tailfold.tasks.pairs.layout import Gold, Layout, rows, sum_by
from tailfold.tasks.pairs.task import PairTask

# Pairs further apart than this share one distance embedding.
_FURTHEST = 10


@dataclass
class PairOutput(Output):
    clause_logits: Tensor  # (clauses, 2): emotion, cause
    pairs: Tensor  # (pairs, width), as the graph leaves them
    layout: Layout


class PairHead(Head):
    def __init__(self, task: PairTask, recipe: PairRecipe, spec: Spec) -> None:
        super().__init__()
        self.task, self.recipe = task, recipe
        width = recipe.width
        self.embedder = SpanEmbedder(spec, width, recipe.dropout)
        self.dropout = Dropout(recipe.dropout)
        # Equation 4's linear layer over [emotion; cause], in two halves that run once a clause, not once a pair.
        self.pair_ends = nn.Linear(width, 2 * width)
        self.distance = nn.Embedding(2 * _FURTHEST + 1, width)
        self.pair_norm = nn.LayerNorm(width)
        self.graph = nn.ModuleList(GraphLayer(width) for _ in range(recipe.graph_layers))
        self.emotion_clues = ClueAlignment(width) if recipe.emotion_clues else None
        self.cause_clues = ClueAlignment(width) if recipe.cause_clues else None
        self.guidance = EmotionGuidance(width) if recipe.emotion_guidance else None
        # Each gives the clause's own logit, and its share of the classifier over [pair; emotion; cause].
        self.emotion_classifier = nn.Linear(width, 2)
        self.cause_classifier = nn.Linear(width, 2)
        self.pair_classifier = nn.Linear(width, 1)

    def forward(self, spans: Spans) -> PairOutput:
        layout = Layout(spans.counts, self.task.max_distance)
        clauses = self.embedder(spans).float()  # (clauses, width)
        # The rest is small, and sums many terms: half precision would only add casts and error.
        with torch.autocast(clauses.device.type, enabled=False):
            nodes = self._initial_nodes(clauses, layout)
            for layer in self.graph:
                nodes = layer(nodes, layout)
            return self._classify(nodes, layout)

    def _initial_nodes(self, clauses: Tensor, layout: Layout) -> Nodes:
        as_emotion, as_cause = self.pair_ends(clauses).chunk(2, dim=1)
        distance = self.distance((layout.cause - layout.emotion).clamp(-_FURTHEST, _FURTHEST) + _FURTHEST)
        pairs = self.pair_norm(rows(as_emotion, layout.emotion) + rows(as_cause, layout.cause) + distance)
        documents = sum_by(clauses, layout.clause_document, layout.documents) / layout.clause_counts[:, None]
        return Nodes(clauses, clauses, torch.relu(pairs), documents)

    def _classify(self, nodes: Nodes, layout: Layout) -> PairOutput:
        emotions, causes, pairs = nodes.emotions, nodes.causes, nodes.pairs
        if self.cause_clues:
            emotions = self.cause_clues(nodes.emotions, nodes.causes, layout)
        if self.emotion_clues:
            causes = self.emotion_clues(nodes.causes, nodes.emotions, layout)
        emotion_logits, from_emotion = self.emotion_classifier(self.dropout(emotions)).unbind(dim=1)
        cause_logits, from_cause = self.cause_classifier(self.dropout(causes)).unbind(dim=1)
        if self.guidance:
            pairs = self.guidance(pairs, emotion_logits, layout)
        if self.recipe.emotion_prior:
            from_emotion = from_emotion + nn.functional.logsigmoid(emotion_logits)
        from_ends = rows(from_emotion, layout.emotion) + rows(from_cause, layout.cause)
        logits = self.pair_classifier(self.dropout(pairs)) + from_ends[:, None]  # (pairs, 1)
        return PairOutput(logits, torch.stack([emotion_logits, cause_logits], dim=1), nodes.pairs, layout)

    def prepare(self, sample: Callable[[], Spans], training: Sequence[Example]) -> Objective:
        if self.recipe.standardize:
            self.embedder.fit(sample())
        pairs = [self.task.targets([example])[:, 0] for example in training]
        clauses = [_clause_targets(example) for example in training]

        def objective(output: PairOutput, batch: np.ndarray) -> Tensor:
            gold, clause_gold = (np.concatenate([part[row] for row in batch]) for part in (pairs, clauses))
            return self._loss(output, Gold(gold, output.layout), to_device(clause_gold))

        return objective

    def _loss(self, output: PairOutput, gold: Gold, clause_gold: Tensor) -> Tensor:
        recipe, layout, logits = self.recipe, output.layout, output.logits[:, 0]
        per_clause = bce(output.clause_logits, clause_gold).sum(dim=1)
        clause_loss = (per_clause / rows(layout.clause_counts, layout.clause_document)).sum() / layout.documents
        negatives = constraints.sample_negatives(gold, layout)
        return (
            recipe.clause_weight * clause_loss
            + constraints.annotation(logits, gold, layout, focal if recipe.loss == "focal" else bce)
            + recipe.asymmetry_weight * constraints.asymmetry(logits, gold, layout)
            + recipe.contrastive_weight * constraints.contrastive(output.pairs, gold, negatives, layout, recipe.margin)
            + recipe.ranking_weight * constraints.ranking(logits, gold, layout)
        )


def _clause_targets(example: Example) -> np.ndarray:
    """Equations 2 and 3, from all the gold pairs, even those that the distance filter loses."""
    targets = np.zeros((len(example.views["text"]), 2), np.float32)
    for emotion, cause in example.gold:
        targets[emotion - 1, 0] = targets[cause - 1, 1] = 1
    return targets
