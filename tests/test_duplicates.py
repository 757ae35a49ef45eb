"""Copies stay in one fold, a template does not make one lump, and test rows that repeat training rows are reported."""

import numpy as np
import pandas as pd
import pytest

import tailfold
from support import starter_arguments, topic_rows
from tailfold.data.dataset import Example
from tailfold.data.duplicates import find_groups

PREMISES = starter_arguments().premise.tolist()


def groups_of(texts):
    return find_groups([Example("", {"text": [text]}) for text in texts], ["text"])


@pytest.mark.parametrize(
    "edit",
    [
        lambda text, n: text.upper().replace(",", "").rstrip(".") + "!!",
        lambda text, n: f"{text} #{7919 * n}",
        lambda text, n: f"{text}\n--\nSent from my phone, so please excuse any slips in this short message",
        lambda text, n: f"{text}\nThanks, {PREMISES[n][-9:]}",
        lambda text, n: f"Re: {text}",
    ],
    ids=["punctuation", "number", "shared signature", "own signature", "opening"],
)
def test_a_lightly_edited_copy_joins_its_original_and_no_other(edit):
    originals, copies = groups_of([*PREMISES, *(edit(text, n - 1) for n, text in enumerate(PREMISES))]).reshape(2, -1)
    assert (originals == copies).all() and len(set(originals)) > 0.99 * len(PREMISES)


def test_many_copies_that_differ_in_a_number_stay_together():
    assert len(set(groups_of([*PREMISES, *(f"Order {n} has not come to me" for n in range(15))])[-15:])) == 1


def test_a_template_is_not_chained_into_one_lump():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(30)]
    template = "Dear team, my {} from your {} shop came with a broken {}. Please send order {} again. Kind regards"
    texts = [template.format(*random.choice(words, 3), n) for n in range(3000)]
    assert np.bincount(groups_of(texts)).max() <= 20


@pytest.mark.parametrize("texts", [[], [""], ["", "?", "a"], ["\ud800 half a pair", "短い"]])
def test_hardly_any_text(texts):
    assert groups_of(texts).tolist() == list(range(len(texts)))


def test_test_rows_that_repeat_training_rows_are_counted_and_scored_apart(capsys):
    train = topic_rows(150).assign(customer=lambda rows: rows.id)
    new = topic_rows(20, 1).assign(customer="new", labels=[["billing"]] * 20, text=lambda rows: rows.text + " new")
    seen = pd.concat(
        [train[:30].assign(text=train.text[:30] + "!", customer=""), new[:1].assign(id="x", customer="0-5")]
    )
    together, alone = (
        tailfold.fit(train, test=test, labels="labels", group="customer", encoder="none")
        for test in (pd.concat([seen, new]), new)
    )
    assert (together.scores["test_rows_in_training"], alone.scores["test_rows_in_training"]) == (31, 0)
    assert together.scores["without_overlap"]["micro_f1"] == alone.scores["micro_f1"] < together.scores["micro_f1"]
    assert all("share its group: 31. Without them" in said for said in (capsys.readouterr().err, together.report))
