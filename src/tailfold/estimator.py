"""tailfold as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from tailfold.api import Folder, train_model, with_defaults
from tailfold.config.schema import BASELINE, PrepareRows
from tailfold.data.dataset import Dataset
from tailfold.data.records import InMemory
from tailfold.tasks import model_reader
from tailfold.tasks.multilabel.task import MultilabelTask

_Section = dict[str, Any] | None


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier of texts. `y` is a class for each text, or a 0/1 matrix; a DataFrame's columns name its labels.

    `encoder` and `cache` are those of `tailfold.fit`, and the dicts are sections of params.yaml.
    After `fit`, `model_` is a tailfold model, which can be saved.
    """

    def __init__(
        self,
        encoder: Folder | None = None,
        *,
        split: _Section = None,
        augment: _Section = None,
        encode: _Section = None,
        train: _Section = None,
        ensemble: _Section = None,
        cache: Folder | None = None,
    ) -> None:
        self.encoder, self.cache = encoder, cache
        self.split, self.augment, self.encode, self.train, self.ensemble = split, augment, encode, train, ensemble

    def fit(self, X: Any, y: Any) -> Self:
        check_consistent_length(X, y)
        values = y.toarray() if issparse(y) else np.asarray(y)
        self.multilabel_ = values.ndim == 2 and (values.shape[1] > 1 or set(values.ravel().tolist()) <= {0, 1})
        if type_of_target(values) not in (
            ("multilabel-indicator", "binary") if self.multilabel_ else ("binary", "multiclass")
        ):
            raise ValueError("y must be a class for each text, or a matrix of 0 and 1 with a column for each label.")
        if self.multilabel_:
            self.classes_, targets = np.arange(values.shape[1]), values.astype(bool)
        else:
            self.classes_ = np.unique(values)
            targets = values.reshape(-1, 1) == self.classes_
        names = list(map(str, getattr(y, "columns", self.classes_) if self.multilabel_ else self.classes_))
        if len(set(names)) < len(names):
            raise ValueError("Two columns of y have one name. Give each label its own.")
        rows = _texts(X)
        task, reading = MultilabelTask(names), PrepareRows(text=list(rows))
        reader = model_reader(reading, task, ["text"])
        examples = [reader.example(record, record.row)[0] for record in InMemory("X", rows).records()]
        for example, own in zip(examples, targets, strict=True):
            example.gold = sorted(task.answer(example, own[None]))
        dataset = Dataset(MultilabelTask.of(names, examples), examples)
        settings = with_defaults(dataset, self.get_params(), self.encoder)
        del settings.train.members[BASELINE]  # the caller does the scoring
        self.model_ = train_model(dataset, reading, settings, self.cache, evaluated=False)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if not self.multilabel_:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        labels = self.model_.task.columns
        answers = map(set, self.model_.predict(_texts(X)))
        return np.array([[label in own for label in labels] for own in answers], int).reshape(-1, len(labels))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(texts, labels), in the order of `classes_`. Over classes, a row sums to 1."""
        check_is_fitted(self)
        scores = self.model_.predict_proba(_texts(X)).to_numpy(float)
        return scores if self.multilabel_ else (scores + 1e-9) / (scores + 1e-9).sum(axis=1, keepdims=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.classifier_tags.multi_label = True
        return tags


def _texts(X: Any) -> pd.DataFrame:
    """One text for each row, or a table of several."""
    if isinstance(X, str) or issparse(X):
        raise ValueError("X must be a list of texts, or a table of text columns.")
    rows = pd.DataFrame(np.asarray(X, dtype=object))
    return rows.set_axis(["text" if number == 0 else f"text{number + 1}" for number in rows], axis=1)
