import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailfold.config.schema import Augment, Split
from tailfold.data.augmentation import choose_parents, join
from tailfold.data.dataset import Dataset, Example
from tailfold.data.split import make_split, stratify
from tailfold.errors import TailfoldError
from tailfold.tasks import MultilabelTask

TASK = MultilabelTask(["common", "rare"])


def rows(count, part="train", **fields):
    return [Example(f"{part}{n}", {"text": [f"{part} {n}"]}, ["common"], part, **fields) for n in range(count)]


def split_of(examples, settings, views=("text",)):
    return make_split(Dataset(TASK, examples), settings, views)


def test_only_a_view_in_use_ties_rows_together():
    examples = [Example(str(n), {"text": [str(n)], "topic": [str(n % 3)]}) for n in range(30)]
    groups = [len(set(split_of(examples, Split(folds=3), views).groups)) for views in (["text"], ["text", "topic"])]
    assert groups == [30, 3]


@given(st.integers(0, 10**6), st.integers(3, 6), st.booleans(), st.sampled_from(["join", "hold_out"]))
def test_a_row_has_one_role_and_groups_and_twins_stay_together(seed, folds, has_test, valid):
    random = np.random.default_rng(seed)
    examples = rows(80) + rows(10, "valid") + rows(10 * has_test, "test")
    for example in examples[:80]:
        example.group = f"g{random.integers(60)}"
        example.gold = [label for label, share in zip(TASK.labels, (0.5, 0.05), strict=True) if random.random() < share]
    examples[1].views = {"text": ["TRAIN   0"]}
    split = split_of(examples, Split(folds=folds, valid=valid, seed=seed))
    assert split.blocks[0] == split.blocks[1]
    assert len({(example.group, split.blocks[n]) for n, example in enumerate(examples[:80])}) == len(
        {e.group for e in examples[:80]}
    )
    for fold in range(folds):
        train, validate, test = (set(split.rows(fold, role)) for role in ("train", "validate", "test"))
        assert train and validate and test and not (train & validate or train & test or validate & test)
        assert (test == set(range(90, 100))) == has_test
        assert (validate == set(range(80, 90))) == (valid == "hold_out")
    if not has_test:
        tested = sorted(np.concatenate([split.rows(fold, "test") for fold in range(folds)]))
        assert tested == list(range(90 if valid == "join" else 80))


@given(st.integers(0, 10**6))
def test_folds_share_out_even_the_rarest_label(seed):
    strata = np.random.default_rng(seed).random((400, 4)) < [0.5, 0.2, 0.05, 0.02]
    folds = stratify(strata, np.arange(400), 8, seed)
    counts = np.array([strata[folds == fold].sum(axis=0) for fold in range(8)])
    assert (np.ptp(counts, axis=0) <= [5, 3, 2, 1]).all() and np.ptp(np.bincount(folds)) <= 5


def test_published_folds_keep_their_order_and_may_part_twins():
    examples = [Example(str(n), {"text": ["same"]}, fold=str(n)) for n in (10, 2, 1)]
    assert split_of(examples, Split(folds="published")).blocks.tolist() == [2, 1, 0]


def test_rotations_validate_on_other_blocks_and_vote_on_the_same_test_fold():
    split = split_of(rows(20), Split(folds=4, rotations=2))
    assert split.outer_folds()[3] == [3, 7]
    assert split.folds[3] == {"train": [1, 2], "validate": [0], "test": [3]}
    assert split.folds[7] == {"train": [0, 2], "validate": [1], "test": [3]}


def test_one_fold_trains_on_everything_when_both_other_files_are_given():
    split = split_of(rows(5) + rows(2, "valid") + rows(2, "test"), Split(folds=1, valid="hold_out"))
    assert split.rows(0, "train").tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("examples", "settings", "message"),
    [
        (rows(5), {}, "8 folds need 8 distinct texts or groups, and there are 5"),
        (rows(20, group="one"), {}, "there are 1"),
        (rows(20), {"folds": 2}, "Use 3 or more"),
        (rows(20), {"valid": "hold_out"}, "no validation file"),
        (rows(20), {"folds": "published"}, "some rows have no fold"),
    ],
)
def test_an_impossible_split_names_its_fix(examples, settings, message):
    with pytest.raises(TailfoldError, match=message):
        split_of(examples, Split(**settings))


@given(st.integers(0, 10**6))
def test_joining_brings_every_label_to_its_share(seed):
    targets = np.random.default_rng(seed).random((200, 4)) < [0.5, 0.1, 0.02, 0]
    parents = choose_parents(targets, Augment(min_share=0.15, seed=seed), 0)
    everything = np.vstack([targets, *(targets[a] | targets[b] for a, b in parents)])
    assert all(a != b for a, b in parents)
    assert (everything.mean(axis=0) >= 0.15)[targets.any(axis=0)].all()


def test_joining_stops_at_the_cap_when_the_share_is_out_of_reach():
    assert len(choose_parents(np.eye(100, dtype=bool), Augment(min_share=0.15, max_growth=0.5), 0)) == 50


def test_a_joined_row_has_both_texts_and_all_labels():
    joined = join(Example("1", {"v": ["x"]}, ["b"]), Example("2", {"v": ["y"]}, ["a", "b"]), ["v"])
    assert (joined.views, joined.gold) == ({"v": ["x", "y"]}, ["a", "b"])
