"""JCB's boundary adjusting: clue alignment (equations 10 to 12) and emotion guidance (equation 13)."""

import torch
from torch import Tensor, nn

from tailfold.tasks.pairs.layout import Layout, rows


class ClueAlignment(nn.Module):
    """Add to each clause what it finds, by attention, among the other subtask's clauses."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, width)

    def forward(self, own: Tensor, other: Tensor, layout: Layout) -> Tensor:
        keys = layout.grid.pad(other)  # (documents, longest, width)
        relations = layout.grid.pad(own) @ keys.transpose(1, 2)  # (documents, longest, longest)
        attention = relations.masked_fill(~layout.grid.mask[:, None], -torch.inf).softmax(dim=2)
        return own + torch.relu(self.project(layout.grid.unpad(attention @ keys)))


class EmotionGuidance(nn.Module):
    """Tell each pair whether its first clause was predicted to be an emotion. It never sees the gold label."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(2, width)
        nn.init.normal_(self.embedding.weight, std=0.02)

    def forward(self, pairs: Tensor, emotion_logits: Tensor, layout: Layout) -> Tensor:
        return torch.relu(pairs + self.embedding(rows(emotion_logits > 0, layout.emotion).long()))
