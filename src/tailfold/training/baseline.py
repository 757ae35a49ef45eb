"""What each task scores with no encoder, so that users see what the model buys."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tailfold.examples import Example
from tailfold.splitting.plan import Plan
from tailfold.tasks import PairTask, Task
from tailfold.tasks.candidates import Candidates

# From training units and their targets, to a function that gives other units' probabilities.
Learner = Callable[[np.ndarray, np.ndarray], Callable[[np.ndarray], np.ndarray]]


def baseline_probabilities(task: Task, examples: Sequence[Example], plan: Plan) -> Iterator[dict[str, np.ndarray]]:
    """For each fold, what a member would hand to the vote."""
    candidates = Candidates(task, examples)
    learn = _by_position(task, examples) if isinstance(task, PairTask) else _by_words(examples)
    targets = candidates.targets()
    for fold, roles in enumerate(plan.roles):
        units = {role: candidates.layout.items(plan.rows(fold, role)) for role in roles}
        predict = learn(units["train"], targets[units["train"]])
        yield {role: np.ascontiguousarray(predict(units[role]), np.float32) for role in ("validate", "test")}


def _by_words(examples: Sequence[Example]) -> Learner:
    """Ridge regression on the TF-IDF of the first view's words and word pairs. A Chinese character is a word."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.linear_model import Ridge

    words = CountVectorizer(token_pattern=r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|\S", ngram_range=(1, 2))
    # The closing mark gives even an empty text a word.
    counts = words.fit_transform(" ".join([*next(iter(example.views.values())), "¶"]) for example in examples)

    def learn(rows: np.ndarray, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        known = counts[:, np.flatnonzero(counts[rows].getnnz(axis=0) >= min(2, len(rows)))]
        weights = TfidfTransformer(sublinear_tf=True).fit(known[rows])
        model = Ridge(alpha=2, tol=1e-2).fit(weights.transform(known[rows]), targets.astype(float))
        return lambda others: model.predict(weights.transform(known[others])).reshape(len(others), -1).clip(0, 1)

    return learn


def _by_position(task: PairTask, examples: Sequence[Example]) -> Learner:
    """How often a pair is gold, given its distance and the fifth of the document that its emotion is in."""
    kinds = []
    for example in examples:
        emotion, cause = task.candidates(example).T
        kinds.append(((cause - emotion).clip(-4, 4) + 4) * 5 + (emotion - 1) * 5 // len(example.views["text"]))
    kind = np.concatenate(kinds)

    def learn(units: np.ndarray, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        rates = np.bincount(kind[units], targets[:, 0], 45) / (np.bincount(kind[units], minlength=45) + 1)
        return lambda others: rates[kind[others], None]

    return learn
