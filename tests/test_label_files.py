"""The files that give the labels' names and descriptions."""

import json
import re

import pandas as pd
import pytest

from tailfold.config.schema import PrepareRows
from tailfold.data.records import InMemory
from tailfold.errors import TailfoldError
from tailfold.tasks import read_dataset

DESCRIBED = {"billing": "Charges, refunds", "crash": "It stops", "theft": "Stolen"}
TABLE = pd.DataFrame(DESCRIBED.items(), columns=["label", "description"])
CSV = TABLE.to_csv(index=False)


def task(folder, role, name, content, labels=("billing", "crash")):
    if isinstance(content, str):
        (folder / name).write_text(content, encoding="utf-8")
    rows = InMemory("rows", [{"text": str(number), "labels": [label]} for number, label in enumerate(labels)])
    files = {"train": rows, role: folder / name if isinstance(content, str | None) else InMemory(name, content)}
    return read_dataset(PrepareRows(), files)[0].task


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", CSV),
        ("d.csv", CSV.replace("billing", "Billing.")),
        (
            "d.csv",
            "\ufeffOur labels;\n;\n" + TABLE.iloc[:, ::-1].rename(columns=str.upper).to_csv(sep=";", index=False),
        ),
        ("d.tsv", TABLE.to_csv(sep="\t", index=False, header=False)),
        ("d.json", json.dumps(DESCRIBED)),
        ("d.json", json.dumps(DESCRIBED | {"billing": {"Charges,": ["refunds"]}})),
        ("d.json", TABLE.to_json(orient="records")),
        ("d.jsonl", TABLE.to_json(orient="records", lines=True)),
        ("a dict", DESCRIBED),
        ("a frame", TABLE),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
def test_descriptions_in_any_form(tmp_path, name, content):
    found = task(tmp_path, "label_descriptions", name, content)
    assert (found.descriptions, found.labels) == (DESCRIBED, list(DESCRIBED))


def test_descriptions_in_a_workbook(tmp_path):
    TABLE.to_excel(tmp_path / "d.xlsx", startrow=2)
    assert task(tmp_path, "label_descriptions", "d.xlsx", None).descriptions == DESCRIBED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", CSV + "Crash,Again\n", "d.csv, row 5: the label 'Crash' is empty or repeated"),
        ("d.csv", CSV.replace("label,description", "name,meaning"), "row 1: this is neither a known label nor"),
        ("d.csv", CSV.replace("label,description", "\nname,meaning"), "row 2: this is neither a known label nor"),
        ("d.csv", "label,description\nother,Words\n", "describes none of the data's labels"),
        ("d.json", '{"billing": "a",\n}', "d.json, row 2: this is not valid JSON"),
        ("d.json", "7", "d.json holds 7"),
        ("d.json", "null", "d.json holds None"),
    ],
)
def test_bad_descriptions_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(TailfoldError, match=re.escape(message)):
        task(tmp_path, "label_descriptions", name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.txt", "\ufeffcrash \r\nlate  delivery\r\n\r\n"),
        ("n.txt", "1\tlate delivery\n0\tcrash\n"),
        ("n.json", '[\n"crash",\n"late delivery"\n]'),
        ("n.json", '{"1": "late delivery", "0": "crash"}'),
        ("a dict", {"late delivery": 1, "crash": 0}),
    ],
)
def test_names_in_any_form(tmp_path, name, content):
    assert task(tmp_path, "label_names", name, content, [1, 0]).labels == ["crash", "late delivery"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\n\nb\n", "n.txt, row 2: the line is empty"),
        ("label\na\nb\n", "n.txt, row 1: 'label' looks like a header"),
        ("1,a\n2,b\n", "n.txt has no name for 0"),
        ("a\n", "rows, row 1: 'labels' holds '1', which is not among the label names"),
    ],
)
def test_names_that_would_be_shifted_are_refused(tmp_path, content, message):
    with pytest.raises(TailfoldError, match=re.escape(message)):
        task(tmp_path, "label_names", "n.txt", content, [1, 0])
