"""The members for labels that need no gradient descent: over words, over the encoder's vectors, and over names."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from hashlib import sha256
from typing import Any

import numpy as np

from tailfold.compute.files import Arrays
from tailfold.data.split import Split
from tailfold.members.all_folds import AllFolds, Problem, Rows, Score
from tailfold.members.centroids import fit_centroids
from tailfold.members.kernel import Kernel, fit_kernel
from tailfold.members.keywords import fit_keywords
from tailfold.members.linear import Linear
from tailfold.members.names import NameCosine, NameOverlap, is_meaningful
from tailfold.members.ngrams import Texts, Tfidf
from tailfold.members.ridge import fit_words
from tailfold.members.svm import fit_svm

_Solved = tuple[Arrays, list[np.ndarray]]


class Words(AllFolds):
    """Ridge regression on the TF-IDF of words, word pairs and character n-grams."""

    def solve(self, problem: Problem) -> _Solved:
        texts, memo = _texts(problem, self.view), problem.dataset.memo
        if ("tfidf", texts) not in memo:
            memo["tfidf", texts] = Tfidf.fit(texts)
        tfidf = memo["tfidf", texts]
        model, scores = self.learn(self._vectorizer(tfidf)(problem), problem)
        return _pack(tfidf=tfidf, model=model), scores

    def learn(self, features: Any, problem: Problem) -> tuple[Linear, list[np.ndarray]]:
        return fit_words(features, problem.dataset.targets, problem.blocks, problem.held_out, self.recipe.penalty)

    def restore(self, weights: Arrays) -> Score:
        vectorize, model = self._vectorizer(_unpack(Tfidf, weights, "tfidf")), _unpack(Linear, weights, "model")
        return lambda rows: self.score(model, vectorize(rows))

    def score(self, model: Linear, features: Any) -> np.ndarray:
        return model.predict(features)

    def _vectorizer(self, tfidf: Tfidf) -> Callable[[Rows], Any]:
        """Members that have the same vocabulary share their features."""
        vocabulary = sha256(b"".join(map(np.ndarray.tobytes, vars(tfidf).values()))).digest()

        def vectorize(rows: Rows) -> Any:
            texts, memo = _texts(rows, self.view), rows.dataset.memo
            if (vocabulary, texts) not in memo:
                memo[vocabulary, texts] = tfidf.transform(texts)
            return memo[vocabulary, texts]

        return vectorize


class Centroids(Words):
    """The cosine of the same features with the mean of each label's rows."""

    def learn(self, features: Any, problem: Problem) -> tuple[Linear, list[np.ndarray]]:
        return fit_centroids(features, problem.dataset.targets, problem.blocks, problem.held_out)


class Keywords(Words):
    """How often the text's most telling feature comes with the label."""

    def learn(self, features: Any, problem: Problem) -> tuple[Linear, list[np.ndarray]]:
        return fit_keywords(features, problem.dataset.targets, problem.blocks, problem.held_out)

    def score(self, model: Linear, features: Any) -> np.ndarray:
        return model.strongest(features)


class SvmWords(Words):
    """A class-weighted linear SVM on the same features. It votes, and alone it is the baseline."""

    def learn(self, features: Any, problem: Problem) -> tuple[Linear, list[np.ndarray]]:
        targets, memo = problem.dataset.targets, problem.dataset.memo
        # The baseline and the voter are the same fit. The memo holds the features, so their address stands for them.
        key = ("svm", id(features), sha256(targets.data).digest(), problem.blocks.tobytes(), *problem.held_out)
        if key not in memo:
            model, margins = fit_svm(features, targets, problem.blocks, problem.held_out)
            memo[key] = model, list(map(_squashed, margins))
        return memo[key]

    def score(self, model: Linear, features: Any) -> np.ndarray:
        return _squashed(model.predict(features))


class VectorKernel(AllFolds):
    """Kernel ridge regression on the encoder's pooled layers."""

    uses_encoder = True

    def solve(self, problem: Problem) -> _Solved:
        targets, penalty = problem.dataset.targets, self.recipe.penalty
        model, scores = fit_kernel(problem.vectors, targets, problem.blocks, problem.held_out, penalty)
        return _pack(model=model), scores

    def restore(self, weights: Arrays) -> Score:
        model = _unpack(Kernel, weights, "model")
        return lambda rows: model.predict(rows.vectors)


@dataclass
class _ByName(AllFolds):
    """These read no row's labels, so one set of scores serves every fold."""

    learns = False

    def plan(self, split: Split) -> list[list[int]]:
        return super().plan(split) if any(map(is_meaningful, self.task.label_texts)) else []

    def solve(self, problem: Problem) -> _Solved:
        scores = self.restore(weights := self.learn(problem))(problem)
        return weights, [scores[np.isin(problem.blocks, held)] for held in problem.held_out]

    def learn(self, problem: Problem) -> Arrays:
        raise NotImplementedError


class Names(_ByName):
    """How much of a label's name occurs in the text, or of its description if that is more."""

    def learn(self, problem: Problem) -> Arrays:
        labels, described = self.task.labels, self.task.descriptions
        descriptions = [described.get(label, "") for label in labels] if described else []
        return _pack(model=NameOverlap.fit([*labels, *descriptions], _texts(problem, self.view)))

    def restore(self, weights: Arrays) -> Score:
        model, labels = _unpack(NameOverlap, weights, "model"), len(self.task.labels)
        return lambda rows: model.predict(texts := _texts(rows, self.view)).reshape(len(texts), -1, labels).max(axis=1)


class Similarity(_ByName):
    """The cosine of the encoder's vectors for the text, and for the label's name and description."""

    uses_encoder = True

    def learn(self, problem: Problem) -> Arrays:
        vectors = (self._last_layer(problem.label_vectors), self._last_layer(problem.vectors))
        return _pack(model=NameCosine.fit(self.task.label_texts, *vectors))

    def restore(self, weights: Arrays) -> Score:
        model = _unpack(NameCosine, weights, "model")
        return lambda rows: model.predict(self._last_layer(rows.vectors))

    def _last_layer(self, vectors: np.ndarray) -> np.ndarray:
        pooling = self.spec.pooling
        by_pooling = vectors.reshape(len(vectors), -1, len(pooling), self.spec.hidden_size)[:, -1]
        return by_pooling[:, pooling.index("mean") if "mean" in pooling else 0]


def _texts(rows: Rows, view: str) -> Texts:
    texts = Texts(" ".join(segments) for segments in rows.dataset.texts(view))
    return rows.dataset.memo.setdefault(texts, texts)


def _squashed(margins: np.ndarray) -> np.ndarray:
    """From 0 to 1, as thresholds are: 0.5 on the boundary, and 0.12 and 0.88 on the margins."""
    for start in range(0, len(margins), 4096):
        margins[start : start + 4096] = (1 + np.tanh(margins[start : start + 4096], dtype=np.float32)) / 2
    return margins


def _pack(**parts: Any) -> Arrays:
    return {f"{name}/{key}": array for name, part in parts.items() for key, array in vars(part).items()}


def _unpack(kind: Any, weights: Arrays, name: str) -> Any:
    return kind(*(weights[f"{name}/{field.name}"] for field in fields(kind)))
