"""A view is a template over a row's columns. Training and prediction both build their texts here."""

import re
from collections.abc import Collection

from tailfold.config.schema import PrepareRows
from tailfold.data.dataset import Segments
from tailfold.data.limits import check_text
from tailfold.data.records import Record, loose
from tailfold.errors import brief, choices
from tailfold.tasks.multilabel.stance import negate

# The field that holds the claim, negated where the stance is against it.
STATED_CLAIM = "stated_claim"
_FIELD = re.compile(r"\{([^{}]+)\}")


class Views:
    def __init__(self, settings: PrepareRows, only: Collection[str] | None = None) -> None:
        self.stance = settings.stance
        # A template is held as [text, field, text, ..., text].
        templates = {name: [_FIELD.split(part) for part in parts] for name, parts in settings.views.items()}
        templates = templates or {"text": [["", column, ""] for column in settings.text]}
        self.templates = {name: parts for name, parts in templates.items() if only is None or name in only}
        fields = [field for parts in self.templates.values() for part in parts for field in part[1::2]]
        self.rewrites = self.stance is not None and STATED_CLAIM in fields
        if self.stance and self.rewrites:
            fields = [field for field in fields if field != STATED_CLAIM] + [self.stance.claim, self.stance.column]
        self.columns = list(dict.fromkeys(fields))
        self.fallbacks = 0

    def __call__(self, record: Record) -> dict[str, Segments]:
        values = {column: record.text(column) for column in self.columns}
        check_text(record, list(values.values()))
        if not any(values.values()):  # a template's own words would hide that there is no text
            return {name: [""] * len(parts) for name, parts in self.templates.items()}
        if self.rewrites:
            values[STATED_CLAIM] = self._stated_claim(record)
        return {name: [_filled(part, values) for part in parts] for name, parts in self.templates.items()}

    def _stated_claim(self, record: Record) -> str:
        assert self.stance
        claim, stance = record.text(self.stance.claim), record.text(self.stance.column)
        if loose(stance) in map(loose, self.stance.favor):
            return claim
        if loose(stance) not in map(loose, self.stance.against):
            raise record.fault(
                f"the stance {brief(stance)} is not known. "
                f"{choices(stance, self.stance.favor + self.stance.against)} Add it to prepare.stance."
            )
        negated, fell_back = negate(claim)
        self.fallbacks += fell_back
        return negated


def _filled(template: list[str], values: dict[str, str]) -> str:
    pieces = template.copy()
    pieces[1::2] = map(values.__getitem__, template[1::2])
    return "".join(pieces)
