"""The multi-label heads: PAI's linear layer (its equation 1), and a stronger one for a frozen trunk."""

from collections.abc import Callable, Sequence

from torch import nn

from tailfold.compute.devices import to_device
from tailfold.config.schema import LabelRecipe
from tailfold.data.dataset import Example
from tailfold.encoders.spec import Spec
from tailfold.members.neural.head import Dropout, Head, Objective, Output, SpanEmbedder, Spans
from tailfold.tasks.multilabel.losses import BalancedLoss
from tailfold.tasks.multilabel.task import MultilabelTask


class LabelHead(Head):
    def __init__(self, task: MultilabelTask, recipe: LabelRecipe, spec: Spec) -> None:
        super().__init__()
        self.task, self.recipe = task, recipe
        self.embedder = SpanEmbedder(spec, recipe.width, recipe.dropout) if recipe.head == "mlp" else None
        self.dropout = Dropout(recipe.dropout)
        self.classifier = nn.Linear(recipe.width if self.embedder else spec.vector_size, len(task.labels))

    def forward(self, spans: Spans) -> Output:
        rows = nn.functional.gelu(self.embedder(spans)) if self.embedder else spans.vectors  # (rows, width)
        return Output(self.classifier(self.dropout(rows)).float())

    def prepare(self, sample: Callable[[], Spans], training: Sequence[Example]) -> Objective:
        gold = self.task.targets(training)
        targets = to_device(gold).float()  # (rows, labels)
        if self.embedder:
            self.embedder.fit(sample())
            # Starting from the labels' shares saves the first epoch from learning only that they are rare.
            self.classifier.bias.data.copy_(((targets.sum(dim=0) + 1) / (len(targets) + 2)).logit() / 2)
        loss = BalancedLoss(self.recipe.loss, targets, self.recipe.beta)
        return lambda output, rows: loss(output.logits, targets.index_select(0, to_device(rows)))
