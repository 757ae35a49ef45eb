"""Input past a limit is refused by the real command, under a cap on memory and time."""

import gzip
import json
import os
import tracemalloc

import pytest

from support import shell
from tailfold.config.schema import PrepareDocuments, PrepareRows
from tailfold.errors import TailfoldError
from tailfold.tasks import read_dataset


def document(clauses):
    return json.dumps({"id": "a", "clauses": ["word"] * clauses, "pairs": [[1, 1]]})


@pytest.mark.parametrize(
    ("name", "content", "size", "message"),
    [
        ("a.csv", "text,a\n", 5 * 10**9, "has 5,000,000,000 bytes"),
        ("a.csv", "text,a\n", 9 * 10**8, "row 2: the line is over 20,000,000 characters"),
        ("a.csv", f"text,a\n{'x ' * 4_000_000},1", None, "row 2: the text has 7,999,999 characters"),
        ("a.jsonl", document(100_000), None, "row 1: the document has 100,000 clauses"),
        ("a.csv", "text,tags\n" + "".join(f"x,t{n}\n" for n in range(50_000)), None, "has 50,000 labels"),
    ],
    ids=["file", "line", "text", "clauses", "labels"],
)
def test_the_refusal_is_quick_and_small(tmp_path, name, content, size, message):
    (tmp_path / name).write_text(content)
    if size:
        os.truncate(tmp_path / name, size)  # sparse, so it takes no disk
    options = "--task ecpe" if name == "a.jsonl" else "--labels tags" if "tags" in content else ""
    command = f"ulimit -t 10 -d 600000; tailfold inspect {name} {options}"
    assert message in shell(command, tmp_path, check=False, OPENBLAS_NUM_THREADS="1")


def test_a_long_document_needs_a_distance_limit(tmp_path):
    (tmp_path / "a.jsonl").write_text(document(2000))
    assert len(read_dataset(PrepareDocuments(), {"train": tmp_path / "a.jsonl"})[0].examples) == 1
    with pytest.raises(TailfoldError, match="row 1: the document has about 4,000,000 candidate pairs"):
        read_dataset(PrepareDocuments(max_distance=None), {"train": tmp_path / "a.jsonl"})


@pytest.mark.parametrize(
    ("limit", "message"), [("FILE_ROWS", "row 12: .* 10 rows"), ("FILE_CHARACTERS", "row 4: .* 10 characters")]
)
def test_a_compressed_file_is_limited_by_what_it_holds(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(f"tailfold.data.limits.{limit}", 10)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"text,a\n" + b"word,1\n" * 100))
    with pytest.raises(TailfoldError, match=message):
        read_dataset(PrepareRows(), {"train": tmp_path / "a.csv.gz"})


def test_a_json_array_has_its_own_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("tailfold.data.formats.json_rows.JSON_CHARACTERS", 100)
    (tmp_path / "a.json").write_text(json.dumps([{"text": "word", "a": 1}] * 10, indent=1))
    with pytest.raises(TailfoldError, match="Save it as JSON Lines"):
        read_dataset(PrepareRows(), {"train": tmp_path / "a.json"})


def test_a_wide_table_takes_a_few_bytes_for_each_cell(tmp_path):
    rows, labels = 4000, 500
    lines = (f"row {row},{'0,' * (row % labels)}1{',0' * (labels - 1 - row % labels)}\n" for row in range(rows))
    (tmp_path / "a.csv").write_text(f"text,{','.join(f'l{n}' for n in range(labels))}\n{''.join(lines)}")
    tracemalloc.start()
    try:
        dataset, _ = read_dataset(PrepareRows(), {"train": tmp_path / "a.csv"})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert dataset.examples[-1].gold == ["l499"] and peak < 5 * rows * labels
