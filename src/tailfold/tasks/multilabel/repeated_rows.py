"""Join the rows that are about one text: a row for each of its labels, or a row for each of its raters."""

from collections import Counter
from collections.abc import Hashable, Sequence

from tailfold.config.schema import PrepareRows
from tailfold.data.columns import Columns
from tailfold.data.records import loose
from tailfold.tasks.multilabel.label_columns import Answers, Gap, Labels

# `accept` holds one annotator's whole answer in Prodigy.
_RATER_COLUMNS = {"annotator", "annotator_id", "annotation_id", "rater", "rater_id", "accept"}


def repeats(keys: Sequence[Hashable]) -> list[list[int]]:
    """The positions of each key that occurs more than once. An empty key repeats nothing."""
    found: dict[Hashable, list[int]] = {key: [] for key, count in Counter(keys).items() if key and count > 1}
    for position, key in enumerate(keys if found else ()):
        if key in found:
            found[key].append(position)
    return list(found.values())


def is_long(answers: Answers, table: Columns, settings: PrepareRows) -> bool:
    """Whether the table can be one with a row for each text and label."""
    return (
        list(settings.label_forms.values()) == ["list"]
        and _RATER_COLUMNS.isdisjoint(map(loose, table.names))
        and all(isinstance(answer, Gap) or len(answer) < 2 for answer in answers)
    )


def looks_long(groups: Sequence[list[int]], answers: Answers) -> list[int]:
    """A group of equal texts that suggests it, if any does. Plain duplicates mostly repeat their label too."""
    differing = [group for group in groups if len({answers[row] for row in group}) == len(group)]
    enough = len(differing) >= max(2, len(answers) / 200) and len(differing) > 2 * (len(groups) - len(differing))
    return differing[0] if enough else []


def has_every_label(answers: Answers) -> bool:
    """Whether all the texts have the same several labels, as when a table of 0/1 columns was melted."""
    given = [frozenset(answer) for answer in answers if isinstance(answer, tuple)]
    return len(given) > 1 and len(set(given)) == 1 and len(given[0]) > 1


def joined(group: list[int], answers: Answers, unite: bool, threshold: float | None) -> Labels | Gap | None:
    """All the rows' labels, or those that enough raters chose. None if raters differ and there is no threshold."""
    given = [own for row in group if isinstance(own := answers[row], tuple)]
    if not given:
        return answers[group[0]]
    votes = Counter(label for own in given for label in set(own))
    if threshold is not None:
        return tuple(label for label, count in votes.items() if count / len(given) >= threshold)
    return tuple(votes) if unite or set(votes.values()) <= {len(given)} else None
