"""Turn what annotation tools export into plain rows, with a column for each text and each question."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tailfold.data.records import Header, Record
from tailfold.errors import brief

Cells = dict[str, Any]
# Gives a row's plain cells, and whether it was answered.
Flatten = Callable[[Cells], tuple[Cells, bool]]


def flattened(records: Iterable[Record]) -> Iterator[Record]:
    header, flatten = None, None
    for record in records:
        if record.header is not header:
            header, flatten = record.header, _exporter(record.header)
        if flatten:
            try:
                cells, answered = flatten(record.cells)
            except (LookupError, TypeError, AttributeError, ValueError) as error:
                raise record.fault(f"this is not as its tool exports it ({brief(error)}). Export it again.") from None
            if cells:
                record = Record.of(record.source, record.row, cells)
                record.skipped = not answered
        yield record


def _exporter(header: Header) -> Flatten | None:
    """Each tool is known by its keys. Its function gives no cells for a row that only shares their names."""
    names = header.unique.keys()
    if names >= {"data", "annotations"}:
        return _label_studio
    if "answer" in names and names & {"label", "accept"}:
        return _prodigy
    if names >= {"fields", "responses"}:
        return _argilla
    if any(name.endswith(".responses") for name in names):
        return _argilla_flat
    return _rankcp if names >= {"doc_id", "clauses"} else None


def label_studio_choices(value: Mapping[str, Any]) -> list[Any] | None:
    """What was chosen in a Choices or Taxonomy tag, or None for any other value."""
    if isinstance(paths := value.get("taxonomy"), list):
        return [" > ".join(map(str, path)) if isinstance(path, list) else path for path in paths]
    return value["choices"] if isinstance(value.get("choices"), list) else None


def _label_studio(task: Cells) -> tuple[Cells, bool]:
    if not isinstance(task["data"], dict):
        return {}, True
    annotations = [own for own in task["annotations"] if not own.get("was_cancelled")]
    answers: dict[str, list[list[Any]]] = defaultdict(lambda: [[] for _ in annotations])
    for number, annotation in enumerate(annotations):
        for result in annotation["result"]:
            if (chosen := label_studio_choices(result.get("value", {}))) is not None:
                answers[result["from_name"]][number] += chosen
    cells = {"id": task["id"]} if "id" in task else {}
    return cells | task["data"] | {name: _votes(own) for name, own in answers.items()}, bool(annotations)


def _prodigy(task: Cells) -> tuple[Cells, bool]:
    if (answer := task["answer"]) not in ("accept", "reject", "ignore"):
        return {}, True
    # Each question about a text is its own row, and they share this hash.
    cells = ({"id": task["_input_hash"]} if "_input_hash" in task else {}) | task
    if "accept" in task:
        return cells, answer == "accept"
    return cells | {"label": [task["label"]] if answer == "accept" else []}, answer != "ignore"


def _argilla(record: Cells) -> tuple[Cells, bool]:
    if not isinstance(record["fields"], dict):
        return {}, True
    responses = record["responses"] or {}
    answers = {name: _submitted((own["value"], own.get("status")) for own in responses[name]) for name in responses}
    return (record.get("metadata") or {}) | record | record["fields"] | answers, _any_answer(answers)


def _argilla_flat(record: Cells) -> tuple[Cells, bool]:
    answers = {}
    for name, values in record.items():
        if name.endswith(".responses") and isinstance(values, list | None):
            statuses = record.get(f"{name}.status") or [None] * len(values or [])
            answers[name] = _submitted(zip(values or [], statuses, strict=True))
    if not answers:
        return {}, True
    questions = {name.removesuffix(".responses"): own for name, own in answers.items()}
    return questions | record | answers, _any_answer(answers)


def _any_answer(answers: Cells) -> bool:
    return any(answer is not None for answer in answers.values())


def _submitted(responses: Iterable[tuple[Any, str | None]]) -> Any:
    answers = [value for value, status in responses if status in ("submitted", None) and value is not None]
    return _votes([own if isinstance(own, list) else [own] for own in answers]) if answers else None


def _votes(answers: Sequence[Sequence[Any]]) -> dict[str, float]:
    """The share of the annotators who chose each label."""
    counts = Counter(label for answer in answers for label in dict.fromkeys(map(str, answer)))
    return {label: count / len(answers) for label, count in counts.items()}


def _rankcp(document: Cells) -> tuple[Cells, bool]:
    if not (isinstance(clauses := document["clauses"], list) and clauses and isinstance(clauses[0], dict)):
        return {}, True
    # A clause's emotion and keyword are gold annotation, and go no further than this.
    return {"id": document["doc_id"]} | document | {"clauses": [own["clause"] for own in clauses]}, True
