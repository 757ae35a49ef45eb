"""Pick the mistakes to show. The page holds a bounded number, so that it stays quick on any test set."""

from typing import Any

import numpy as np

from tailfold.report.findings import Findings

MOST, MOST_FOR_A_LABEL, LONGEST_TEXT = 2000, 25, 2000


def label_mistakes(findings: Findings) -> tuple[list[dict[str, Any]], int]:
    """The most confident wrong decisions, overall and for each label, and how many there are in all."""
    outcome, task = findings.shown.outcome, findings.task
    candidates = outcome.candidates(task, findings.examples)
    rows, columns = np.nonzero(outcome.decisions != candidates.targets())
    scores, said_yes = outcome.scores[rows, columns], outcome.decisions[rows, columns]
    sureness = np.where(said_yes, scores, 1 - scores)
    ranks, shown = np.zeros(len(rows), dtype=int), np.zeros(len(rows), dtype=bool)
    # Under a low threshold every miss looks surer than any false alarm, so the two kinds take turns.
    for kind in map(np.flatnonzero, (said_yes, ~said_yes)):
        order = kind[np.argsort(-sureness[kind], kind="stable")]
        ranks[order] = np.arange(len(order))
        shown[order[: MOST // 2]] = True
        for column in np.unique(columns):
            shown[order[columns[order] == column][:MOST_FOR_A_LABEL]] = True
    mistakes = []
    for index in np.flatnonzero(shown)[ranks[shown].argsort(kind="stable")]:
        example = candidates.examples[rows[index]]
        mistakes.append(
            {
                "id": example.id,
                "label": task.columns[columns[index]],
                "mistake": "false alarm" if said_yes[index] else "missed",
                "score": round(float(scores[index]), 3),
                "text": " · ".join(next(iter(example.views.values())))[:LONGEST_TEXT],
                "gold": " | ".join(example.gold),
            }
        )
    return mistakes, len(rows)


def pair_documents(findings: Findings) -> tuple[list[dict[str, Any]], int]:
    """Documents, those with the most confident mistake first, and how many have a mistake."""
    outcome, task = findings.shown.outcome, findings.task
    candidates = outcome.candidates(task, findings.examples)
    wrong = outcome.decisions != candidates.targets()
    sureness = np.maximum.reduceat(
        (wrong * np.abs(outcome.scores - ~outcome.decisions))[:, 0], candidates.layout.starts
    )
    answers = findings.shown.answers
    mistaken = np.array([gold != predicted for gold, predicted in zip(answers.gold, answers.predicted, strict=True)])
    scores = candidates.layout.split(outcome.scores.round(2))
    documents = []
    for row in np.argsort(-(sureness + mistaken), kind="stable")[:MOST]:
        example = candidates.examples[row]
        documents.append(
            {
                "id": example.id,
                "clauses": [clause[:LONGEST_TEXT] for clause in example.views["text"]],
                "gold": example.gold,
                "predicted": answers.predicted[row],
                "scores": [scored for scored in task.named_scores(example, scores[row]) if scored[2]],
            }
        )
    return documents, int(mistaken.sum())
