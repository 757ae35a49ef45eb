"""`tailfold predict --output` loses nothing: no other file, no id and no text."""

import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import tailfold
from support import read_lines, topic_rows, write_lines
from tailfold.cli.main import main

CASES = Path(__file__).parent / "cases"
ROWS = topic_rows(90).pipe(lambda rows: rows[rows.labels.map(bool)])  # so that every text gets a label
WRITERS = {
    "csv": ROWS.to_csv,
    "tsv": lambda path: ROWS.to_csv(path, sep="\t"),
    "jsonl": lambda path: ROWS.to_json(path, orient="records", lines=True),
    "parquet": ROWS.to_parquet,
    "xlsx": ROWS.to_excel,
}


@pytest.fixture(scope="module")
def model():
    return tailfold.fit(ROWS, encoder="none")


@pytest.fixture
def predict(model, tmp_path):
    def predict(rows, name, *options):
        if isinstance(rows, list):
            write_lines(tmp_path / "new.jsonl", rows)
        source = tmp_path / "new.jsonl" if isinstance(rows, list) else CASES / rows
        main(["predict", str(model.folder), str(source), "--output", str(tmp_path / name), *options])
        return tmp_path / name

    return predict


def read_csv(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("suffix", WRITERS)
def test_only_earlier_predictions_are_replaced_unless_forced(predict, tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"out.{suffix}")
    labelled = path.read_bytes()
    with pytest.raises(SystemExit, match="pass --force"):
        predict([{"text": "a"}], path.name)
    assert path.read_bytes() == labelled
    first = predict([{"text": "a"}], path.name, "--force").read_bytes()
    assert labelled != first != predict([{"text": "invoice"}], path.name).read_bytes()


def test_predictions_that_someone_added_to_are_kept(predict, tmp_path):
    read_csv(path := predict([{"text": "a"}], "out.csv")).assign(checked="yes").to_csv(path, index=False)
    book = openpyxl.load_workbook(predict([{"text": "a"}], "out.xlsx"))
    book.create_sheet("notes")
    book.save(tmp_path / "out.xlsx")
    shutil.copy(CASES / "jigsaw-test-labels.csv", tmp_path / "gold.tsv")
    for name, *options in (["out.csv"], ["out.xlsx"], ["gold.tsv", "--submission"]):
        with pytest.raises(SystemExit, match="pass --force"):
            predict([{"text": "a"}], name, *options)


def test_ids_still_join_and_an_empty_text_has_no_label(predict):
    table = read_csv(predict("ids-and-empty.csv", "out.csv"))
    assert table.id.tolist() == ["-a1", "@b", "3"] and list(map(bool, table.labels)) == [True, True, False]
    assert set(table.filter(like="score:").iloc[2]) == {"0.0"}


def test_a_template_does_not_hide_an_empty_text():
    model = tailfold.fit(ROWS, encoder="none", prepare={"views": {"text": "Ticket: {text}"}})
    assert model.predict([" ", None, "invoice"]) == [[], [], ["billing"]]


def test_an_id_that_could_run_is_made_inert_and_the_user_is_told(predict, capsys):
    rows = [{"id": name, "text": "-a"} for name in ("=A1", "@SUM(A1)", "+cmd|x!A0")]
    table = read_csv(predict(rows, "out.csv"))
    assert table.id.tolist() == [f"'{row['id']}" for row in rows] and set(table.text) == {"'-a"}
    assert "(3 of them)" in capsys.readouterr().err
    assert [line["id"] for line in read_lines(predict(rows, "out.jsonl"))] == [row["id"] for row in rows]


def test_a_lone_carriage_return_stays_in_its_cell(predict):
    assert read_csv(predict([{"text": "one\rtwo"}], "out.csv")).text.tolist() == ["one\rtwo"]


def test_a_workbook_opens_whatever_the_text(predict):
    assert openpyxl.load_workbook(predict("uffff.csv", "out.xlsx")).active["B2"].value.strip() == "thanks"


def test_a_text_too_long_for_a_sheet_is_not_cut_in_silence(predict, capsys):
    path = predict([{"text": "a" * 32_767}, {"text": "😀" * 17_000}], "out.xlsx")
    whole, cut = pd.read_excel(path).text
    assert (whole, cut) == ("a" * 32_767, "😀" * 16_383 + "…")
    assert "(1 of them, the first on row 3)" in capsys.readouterr().err
