"""The closed-form members and the SVM, against slow refits with scikit-learn."""

from functools import partial

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from tailfold.members import centroids, dual, kernel, keywords, linear, ridge, svm
from tailfold.members.names import NameCosine, NameOverlap, is_meaningful, spell_out
from tailfold.members.ngrams import Texts, Tfidf

ROWS, LABELS = 240, 5
BLOCKS = np.arange(ROWS) % 4
HELD_OUT = [(0,), (3,), (1, 2)]
fit_words, fit_kernel = partial(ridge.fit_words, penalty=1), partial(kernel.fit_kernel, penalty=0.5)


@pytest.fixture(scope="module")
def corpus():
    """Texts, vectors and targets. The last label has no row."""
    generator = np.random.default_rng(0)
    targets = generator.random((ROWS, LABELS)) < [0.5, 0.2, 0.1, 0.03, 0]
    words = ["".join(generator.choice(list("abcdefghijklmnop"), 5)) for _ in range(200)]
    cues = [[words[3 * label + generator.integers(3)] for label in np.flatnonzero(row)] for row in targets]
    texts = [" ".join([*cue, *generator.choice(words, 6)]) for cue in cues]
    vectors = targets @ generator.normal(size=(LABELS, 24)) + generator.normal(size=(ROWS, 24))
    return Texts(texts), vectors.astype(np.float16), targets


@pytest.fixture(params=["exact", "large"])
def path(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(dual, "MAX_EXACT_ROWS", 0)
        monkeypatch.setattr(ridge, "_BATCH", 16)
        monkeypatch.setattr(kernel, "_CHUNK", 50)
    return request.param


@pytest.fixture(params=["words", "kernel"])
def member(request, corpus):
    texts, vectors, _ = corpus
    if request.param == "words":
        return fit_words, Tfidf.fit(texts).transform(texts)
    return fit_kernel, vectors


def splits(model, inputs, scores):
    """Training rows, scored rows and their scores: for each held-out tuple, then for the model that ships."""
    for held, found in zip(HELD_OUT, scores, strict=True):
        yield ~np.isin(BLOCKS, held), np.isin(BLOCKS, held), found
    yield BLOCKS >= 0, BLOCKS >= 0, model.predict(inputs)


def test_word_scores_equal_a_refit(corpus, path):
    texts, _, targets = corpus
    features = Tfidf.fit(texts).transform(texts)
    model, scores = fit_words(features, targets, BLOCKS, HELD_OUT)
    dense = features.toarray()
    for train, scored, found in splits(model, features, scores):
        mean = targets[train].mean(axis=0)
        slow = Ridge(1, fit_intercept=False).fit(dense[train], targets[train] - mean)
        np.testing.assert_allclose(found, slow.predict(dense[scored]) + mean, atol=0.002 if path == "exact" else 0.03)


def test_centroid_scores_are_cosines_with_each_labels_mean_row(corpus):
    texts, _, targets = corpus
    features = Tfidf.fit(texts).transform(texts)
    model, scores = centroids.fit_centroids(features, targets, BLOCKS, HELD_OUT)
    for train, scored, found in splits(model, features, scores):
        slow = features[scored] @ normalize(targets[train].T @ features[train].toarray()).T
        np.testing.assert_allclose(found, slow, atol=0.001)


def test_keyword_scores_are_the_best_smoothed_share_of_a_rows_features(corpus):
    texts, _, targets = corpus
    features = Tfidf.fit(texts).transform(texts)
    model, [held, *_] = keywords.fit_keywords(features, targets, BLOCKS, HELD_OUT)
    present = features.toarray() > 0
    for train, scored, found in [
        (BLOCKS > 0, BLOCKS == 0, held),
        (BLOCKS >= 0, BLOCKS >= 0, model.strongest(features)),
    ]:
        hits, prior = present[train].T @ targets[train].astype(float), keywords.PRIOR_ROWS
        shares = (hits + prior * targets[train].mean(axis=0)) / (present[train].sum(axis=0)[:, None] + prior)
        shares *= (hits > 0) & (shares >= keywords.LEAST_SHARE)
        np.testing.assert_allclose(found, [shares[row].max(axis=0) for row in present[scored]], atol=0.001)


def test_kernel_scores_equal_a_refit(corpus, path):
    _, vectors, targets = corpus
    model, scores = fit_kernel(vectors, targets, BLOCKS, HELD_OUT)
    points = vectors.astype(float)
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    for train, scored, found in splits(model, vectors, scores):
        mean = targets[train].mean(axis=0)
        # On unit vectors, exp(cosine - 1) is a Gaussian kernel.
        slow = KernelRidge(alpha=0.5, kernel="rbf", gamma=0.5).fit(points[train], targets[train] - mean)
        np.testing.assert_allclose(found, slow.predict(points[scored]) + mean, atol=0.015 if path == "exact" else 0.08)


def test_a_few_landmarks_come_near_the_exact_kernel(corpus, monkeypatch):
    _, vectors, targets = corpus
    _, [exact] = fit_kernel(vectors, targets, BLOCKS, [(0,)])
    monkeypatch.setattr(dual, "MAX_EXACT_ROWS", 0)
    monkeypatch.setattr(kernel, "_LANDMARKS", 100)
    model, [near] = fit_kernel(vectors, targets, BLOCKS, [(0,)])
    assert len(model.anchors) == 100
    assert np.abs(near - exact).mean() < 0.03


def test_held_out_labels_cannot_change_their_own_scores(corpus, member, path):
    fit, inputs = member
    targets = corpus[2]
    _, before = fit(inputs, targets, BLOCKS, HELD_OUT)
    _, after = fit(inputs, targets ^ np.isin(BLOCKS, (1, 2))[:, None], BLOCKS, HELD_OUT)
    np.testing.assert_array_equal(before[2], after[2])
    assert np.abs(before[0] - after[0]).max() > 0.3


def test_a_row_scores_the_same_alone_and_after_saving(corpus, member, path):
    fit, inputs = member
    model, _ = fit(inputs, corpus[2], BLOCKS, [])
    assert all(isinstance(value, np.ndarray) and value.flags.c_contiguous for value in vars(model).values())
    np.testing.assert_allclose(type(model)(**vars(model)).predict(inputs[7:8]), model.predict(inputs)[7:8], atol=1e-3)


def test_one_label_and_identical_rows(path):
    targets, blocks = np.arange(12)[:, None] < 3, np.arange(12) % 3
    empty = Tfidf.fit(Texts([""] * 12)).transform(Texts([""] * 12))
    for fit, inputs in [(fit_words, empty), (fit_kernel, np.ones((12, 4), np.float16))]:
        model, [scores] = fit(inputs, targets, blocks, [(0,)])
        np.testing.assert_allclose([*scores, *model.predict(inputs)], 0.25, atol=0.01)
    assert np.isfinite(svm.fit_svm(empty, targets, blocks, [])[0].predict(empty)).all()


def test_pruning_keeps_the_weights_that_matter(corpus, monkeypatch):
    texts, _, targets = corpus
    features = Tfidf.fit(texts).transform(texts)
    whole, _ = fit_words(features, targets, BLOCKS, [])
    monkeypatch.setattr(linear, "_BUDGET", 0)
    monkeypatch.setattr(linear, "_LEAST", features.shape[1] // 2)
    pruned, _ = fit_words(features, targets, BLOCKS, [])
    assert len(pruned.weights) < 0.6 * len(whole.weights)
    assert np.abs(pruned.predict(features) - whole.predict(features)).mean() < 0.02


def test_the_svm_agrees_with_scikit_learn(corpus):
    texts, _, targets = corpus
    features = Tfidf.fit(texts).transform(texts)
    train, scored = features[BLOCKS > 0], features[BLOCKS == 0]
    _, [found] = svm.fit_svm(features, targets, BLOCKS, [(0,)])
    for label in range(LABELS - 1):
        slow = LinearSVC(C=svm.COST, class_weight="balanced", intercept_scaling=svm._BIAS, random_state=0)
        margins = slow.fit(train, targets[BLOCKS > 0, label]).decision_function(scored)
        np.testing.assert_allclose(found[:, label], margins, atol=0.02)
    assert found[:, -1].max() < 0


def test_features_ignore_case_and_the_other_texts(corpus):
    texts = corpus[0]
    tfidf = Tfidf.fit(texts)
    batch = tfidf.transform(Texts(["", texts[0].upper(), "\ud800 unseen", texts[1]])).toarray()
    np.testing.assert_array_equal(batch[[1]], tfidf.transform(Texts(texts[:1])).toarray())
    assert not batch[0].any()
    assert np.linalg.norm(batch[3]) == pytest.approx(1)
    assert tfidf.transform(Texts()).shape == (0, batch.shape[1])


def test_no_training_word_is_saved():
    texts = Texts(["card 4111111111111111 of wilhelmina", "wilhelmina again"])
    models = [Tfidf.fit(texts), NameOverlap.fit(["card"], texts)]
    saved = b"".join(array.tobytes() for model in models for array in vars(model).values())
    assert not any(word.encode(codec) in saved for word in ("wilh", "4111") for codec in ("utf-8", "utf-32-le"))


@pytest.mark.parametrize(
    ("texts", "new", "names"),
    [
        (["今天的足球比赛很精彩", "银行股票大幅下跌"], ["我喜欢看足球", "他买了股票"], ["足球", "股票"]),
        (["ฉันชอบดูฟุตบอลมาก", "วันนี้ราคาหุ้นลดลง"], ["เขาเล่นฟุตบอล", "ซื้อหุ้นใหม่"], ["ฟุตบอล", "หุ้น"]),
    ],
)
def test_languages_without_spaces(texts, new, names):
    texts, new = Texts(texts), Texts(new)
    tfidf = Tfidf.fit(texts)
    model, _ = fit_words(tfidf.transform(texts), np.eye(2, dtype=bool), np.arange(2), [])
    for scores in (model.predict(tfidf.transform(new)), NameOverlap.fit(names, texts).predict(new)):
        assert (scores.diagonal() > scores[::-1].diagonal() + 0.02).all()


def test_names_match_words_and_codes_match_nothing():
    texts = Texts(["Palm oil prices rose", "crude oil fell", "see L17 and 3", ""])
    scores = NameOverlap.fit(["palm-oil", "L17", "3"], texts).predict(texts)
    assert scores[0, 0] == 1 > scores[1, 0] > scores[2, 0] == scores[3, 0] == 0
    assert not scores[:, 1:].any()
    assert spell_out("cardArrival") == spell_out("card_arrival") == "card arrival"
    assert not any(map(is_meaningful, ["label_3", "CWE-79", "12", ""]))


def test_name_cosines_find_the_nearest_name():
    vectors = np.eye(3, dtype=np.float16) + 5
    scores = NameCosine.fit(["wheat", "gold", "L17"], vectors, vectors).predict(vectors)
    assert scores[:2].argmax(axis=1).tolist() == [0, 1]
    assert not scores[:, 2].any()
