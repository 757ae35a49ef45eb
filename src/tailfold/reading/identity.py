"""What any labelled record says about itself, whatever the task: its id, group and published fold."""

from collections.abc import Sequence

from tailfold.errors import brief
from tailfold.examples import Example
from tailfold.reading.lines import Record, as_text
from tailfold.settings.sections import Prepare


def record_id(record: Record, column: str | None, position: int) -> str:
    """The id column, or one named `id`, or else the record's position from 1."""
    name = record.find(column or "id")
    return str(position) if name is None else as_text(record.cells[name])


def identify(records: Sequence[Record], settings: Prepare) -> list[Example]:
    """An example for each record, with no text or answer yet."""
    examples = []
    rows: dict[str, int] = {}
    for position, record in enumerate(records, 1):
        if settings.id:
            record.require(settings.id)
        name = record_id(record, settings.id, position)
        if not name:
            raise record.fault("the id is empty. Give every row an id, or remove the id column.")
        if name in rows:
            raise record.fault(f"the id {brief(name)} is also on row {rows[name]}. Give each row its own id.")
        rows[name] = record.row
        examples.append(Example(name, {}))
    return examples


def add_grouping(examples: Sequence[Example], records: Sequence[Record], settings: Prepare) -> None:
    for example, record in zip(examples, records, strict=True):
        if settings.group:
            example.group = record.text(settings.group) or None
        if settings.fold:
            example.fold = record.text(settings.fold)
            if not example.fold:
                raise record.fault(f"'{settings.fold}' is empty. Give every row its fold.")
