"""The baseline for labels: ridge regression on the hashed TF-IDF of words and word pairs."""

from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge

from tailfold.compute.files import Arrays
from tailfold.data.dataset import Dataset
from tailfold.members.per_fold import PerFold


class TfidfMember(PerFold):
    def learn(self, rows: Dataset) -> Arrays:
        counts = self._counts(rows)
        known = np.flatnonzero(counts.getnnz(axis=0) >= min(2, len(rows.examples)))
        weigh = TfidfTransformer(sublinear_tf=True).fit(counts[:, known])
        model = Ridge(alpha=2, tol=1e-2).fit(weigh.transform(counts[:, known]), rows.targets.astype(float))
        return {
            "known": known,
            "idf": weigh.idf_,
            "weights": np.atleast_2d(model.coef_),
            "bias": np.ravel(model.intercept_),
        }

    def score(self, weights: Arrays, rows: Dataset) -> np.ndarray:
        weigh = TfidfTransformer(sublinear_tf=True)
        weigh.idf_ = weights["idf"]
        features = weigh.transform(self._counts(rows)[:, weights["known"]])
        return (features @ weights["weights"].T + weights["bias"]).clip(0, 1).astype(np.float32)

    def _counts(self, rows: Dataset) -> Any:
        pattern = r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|\S"  # a Chinese character is a word
        words = HashingVectorizer(token_pattern=pattern, ngram_range=(1, 2), norm=None, alternate_sign=False)
        # The closing mark gives even an empty text a word.
        return words.transform(" ".join([*text, "¶"]) for text in rows.texts(self.view))
