"""One table in every supported format, and in each tool's export, gives the same examples."""

import bz2
import gzip
import json
import lzma
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailfold.config.schema import PrepareDocuments, PrepareRows
from tailfold.data.formats.header import Expected
from tailfold.data.reading import summarize
from tailfold.data.records import InMemory
from tailfold.data.tables import read_table
from tailfold.errors import TailfoldError
from tailfold.tasks import read_dataset

ROWS = [("charged twice", ["billing", "crash"]), ("hello", []), ("it froze", ["crash"]), ("où ça", ["late delivery"])]
NAMES = ["billing", "crash", "late delivery"]
CSV = "text,labels\n" + "".join(f"{text},{'|'.join(labels)}\n" for text, labels in ROWS)


@pytest.fixture
def save(tmp_path):
    def save(content, name=None):
        """Text is saved as CSV, and a list as JSON Lines."""
        if isinstance(content, list):
            content, name = "".join(f"{json.dumps(row)}\n" for row in content), name or "rows.jsonl"
        path = tmp_path / (name or "rows.csv")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def dataset(source, files=None, **settings):
    return read_dataset(PrepareRows(**settings), {"train": source, **(files or {})})[0]


def read(source, files=None, **settings):
    return [(example.views["text"][0], example.gold) for example in dataset(source, files, **settings).examples]


def refused(message):
    return pytest.raises(TailfoldError, match=re.escape(message))


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pyarrow.compress(content, "zstd", asbytes=True),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_a_compressed_file_is_read_only_if_it_is_whole(save, suffix):
    content = COMPRESSORS[suffix](CSV.encode())
    assert read(save(content, f"rows.csv.{suffix}")) == ROWS
    for damaged in (content[:-12], CSV.encode()):
        with refused(f"rows.csv.{suffix} is not a whole .{suffix} file"):
            read(save(damaged, f"rows.csv.{suffix}"))


def test_a_zip_holds_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("all.json", json.dumps([{"text": text, "label": labels} for text, labels in ROWS], indent=1))
        archive.writestr("__MACOSX/._all.json", "")
    assert read(tmp_path / "export.zip") == ROWS
    with zipfile.ZipFile(tmp_path / "export.zip", "a") as archive:
        archive.writestr("more.json", "")
    with refused("export.zip holds 2 files"):
        read(tmp_path / "export.zip")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_only_by_name(save, encoding):
    assert read(save(CSV.encode(encoding)), encoding=encoding) == ROWS
    with refused("--encoding"):
        read(save(CSV.encode(encoding)))


def test_undecodable_bytes_are_found_by_row(save):
    with refused("rows.csv, row 5002: this is not UTF-8"):
        read(save(b"text,a\n" + b"plain,1\n" * 5000 + b"caf\xe9,1\n"))


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (",text\n0,a\n1,text\n2,b\n", ["a", "text", "b"]),
        ("text,channel,\na,web,\nb,Text,x\n", ["a", "b"]),
        ("text,note\na,b\nc,x;text;y;z\n", ["a", "c"]),
        ("text\na\ntext\n", ["a", "text"]),
        ("Text,\n,\ntext,channel\na,web\n", ["a"]),
        ("Column,text\nid,text,channel\n1,a,web\n", ["a"]),
        ("sep=;\ntext;channel\na, b;web\n", ["a, b"]),
    ],
)
def test_the_header_is_neither_a_title_nor_a_data_row(save, content, texts):
    assert [record.text("text") for record in read_table(save(content), Expected(["text"]))] == texts


def test_a_data_row_does_not_stand_in_for_a_missing_column(save):
    with refused("there is no column 'text'"):
        list(read_table(save("body,channel\na,web\nb,text\nc,web\n"), Expected(["text"])))
    assert read(save("text,1\nb,0\n"), columns=["text", "a"]) == [("text", ["a"]), ("b", [])]


def test_stray_quotes_in_a_tsv_join_no_rows_or_cells(save):
    content = 'text\tnote\ta\n"one\tx\t1\ntwo\t5"\t1\n"three\t5"\t1\n"a real\nbreak"\tx\t1\n'
    assert [text for text, _ in read(save(content, "rows.tsv"))] == ['"one', "two", '"three', "a real\nbreak"]


def test_a_repeated_name_matters_only_in_a_column_that_is_read(save):
    assert read(save("text,Comment,Comment,a\nx,p,q,1\n")) == [("x", ["a"])]
    with refused("two columns are named 'text'"):
        read(save("text,text,a\nx,y,1\n"))


def test_an_object_may_leave_out_an_empty_text(save):
    rows = [{"body": "b", "a": 1}, {"title": "t", "body": "c", "shop": "s"}]
    examples = dataset(save(rows), text=["title", "body"], group="shop").examples
    assert [(own.views["text"], own.group, own.gold) for own in examples] == [
        (["", "b"], None, ["a"]),
        (["t", "c"], "s", []),
    ]


def test_a_table_saved_by_columns_is_not_one_row(save):
    with refused("which is not a text"):
        read(save(pd.DataFrame(ROWS, columns=["text", "labels"]).to_json(), "rows.json"))


@given(st.text('[]{}",:\\n\t\n 1ud8text', max_size=40), st.sampled_from(["csv", "tsv", "json", "txt"]))
def test_any_file_gives_examples_or_our_error(tmp_path_factory, content, suffix):
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_text({"csv": "text,labels\n", "tsv": "text\tlabels\n"}.get(suffix, "") + content)
    try:
        assert any(labels for _, labels in read(path))
    except TailfoldError as error:
        assert str(error).startswith(path.name)


def hot(labels, yes=1, no=0):
    return [yes if name in labels else no for name in NAMES]


CELLS = {
    "bare": lambda labels: f"[{', '.join(labels)}]",
    "postgres": lambda labels: "{" + ",".join(f'"{own}"' if " " in own else own for own in labels) + "}",
    "set": lambda labels: str(set(labels)),
    "scores": lambda labels: dict(zip(NAMES, hot(labels, True, False), strict=True)),
    "scores as text": lambda labels: str(dict(zip(NAMES, hot(labels, 1.0, 0.0), strict=True))),
    "scored labels": lambda labels: [{"label": label, "score": 1} for label in labels],
    "map": lambda labels: list(zip(NAMES, hot(labels), strict=True)),
    "array": np.array,
}
VECTORS = {
    "list": hot,
    "booleans": lambda labels: str(hot(labels, True, False)),
    "numpy": lambda labels: str(np.array(hot(labels), float)),
    "commas": lambda labels: ",".join(map(str, hot(labels))),
}


def frame(cell):
    return InMemory("rows", pd.DataFrame([(text, cell(labels)) for text, labels in ROWS], columns=["text", "labels"]))


@pytest.mark.parametrize("form", CELLS)
def test_a_cell_that_names_its_labels(form):
    assert read(frame(CELLS[form])) == ROWS


@pytest.mark.parametrize("form", VECTORS)
def test_a_multi_hot_vector(form):
    assert read(frame(VECTORS[form]), {"label_names": InMemory("names", NAMES)}) == ROWS


def test_vectors_are_told_from_lists_of_numbers(save):
    def labels(*cells):
        return [own for _, own in read(save([{"text": str(n), "labels": cell} for n, cell in enumerate(cells)]))]

    assert labels([0, 1], [1, 0], [0, 0]) == [["1"], ["0"], []]
    assert labels([0, 1], [1], [0]) == [["0", "1"], ["1"], ["0"]]
    with refused("row 3: 'labels' holds '[0,1]'. Write a 0 or 1 for each of the 3 labels"):
        labels([0, 1, 0], [1, 0, 0], [0, 1])
    with refused("test.jsonl, row 1: 'labels' holds '[0,1,0]' among lists"):
        read(save(CSV), {"test": save([{"text": "a", "labels": [0, 1, 0]}], "test.jsonl")})


def test_fractions_need_a_threshold():
    rows = frame(lambda labels: dict(zip(NAMES, hot(labels, 0.5, 0.4), strict=True)))
    assert read(rows, label_threshold=0.5) == ROWS
    with refused("holds the fraction 0.5. Set `label_threshold`"):
        read(rows)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text,a,b\nx,1,0\ny,,\nz,0,\nw,0,0\n", (3, 1, 0)),
        ("text,a,b\nx,1,0\ny,NA,NA\nz,-1,-1\nw,-1.0,1\n", (1, 1, 2)),
        ("text,a,b\nx,x,\ny,,\nz,,x\nw,0,x\n", (4, 0, 0)),
        ("text,labels\nx,['a']\ny,\nz,[]\n", (2, 1, 0)),
        ("text,labels\nx,a\ny,\nz,-1\n", (2, 0, 1)),
        ("text,labels\nx,-2\ny,2\nz,-1\n", (3, 0, 0)),
        ([{"text": "x", "labels": ["a"]}, {"text": "y", "labels": None}], (1, 1, 0)),
        ([{"text": "x", "labels": ["a"]}, {"text": "y"}, {"text": "z", "labels": []}], (2, 1, 0)),
        ([{"text": "x", "labels": [1, 0, 0]}, {"text": "y"}, {"text": "z", "labels": [-1, -1, -1]}], (1, 1, 1)),
    ],
)
def test_a_missing_value_is_not_an_empty_list(save, content, expected):
    summary = summarize(dataset(save(content)))
    assert (summary["rows"], summary["unlabelled_rows"], summary["unscored_rows"]) == expected


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("text,mood\nx,1\ny,0\nz,-1\n", {"labels": "mood"}, "row 4: in 'mood', -1 could be a class"),
        ("text,a,b\nx,1,-1\ny,-1,1\nz,1,1\n", {}, "this file has no 0"),
        ("text,a,mood\nx,1,-1\ny,0,1\nz,1,0\n", {}, "'mood' holds -1, unlike other 0/1 columns"),
        ("text,a\n" + "x,0\ny,1\n" * 5 + "z,2\nz,2\n", {"labels": "a"}, "row 12: 'a' holds '2'"),
        ('text,labels\nv,"a, b"\nw,"b, c"\nx,a|c\ny,a\nz,c\n', {}, "label-separator"),
        ('text,labels\nv,"a, b"\nw,"b, c"\nx,a;c\ny,"a, c"\n', {}, "row 4: 'a;c' seems to use another separator"),
        ("text,labels\nw,a\nx,b\ny,a b\nz,late delivery\n", {}, "row 4: 'a b' could be one label or several"),
        ("id,text,label,value\n1,x,a,1\n1,x,b,0\n2,y,a,0\n2,y,b,1\n", {"labels": "label"}, "a row for every label"),
        ("id,text,label,annotator\n1,x,a,p\n1,x,b,q\n", {}, "row 3: this repeats row 2, with other labels"),
    ],
)
def test_where_two_readings_fit_the_read_stops(save, content, settings, message):
    with refused(message):
        read(save(content), **settings)


@pytest.mark.parametrize("classes", [["0", "1", "2"], ["good", "very good", "bad", "very bad"], ["-1", "0", "1"]])
def test_classes_stay_whole(save, classes):
    content = "text,mood\n" + "".join(f"{n},{name}\n" for n, name in enumerate(classes * 4))
    settings = {"label_form": "list"} if "-1" in classes else {}
    assert dataset(save(content), labels="mood", **settings).task.labels == sorted(classes)


def test_na_can_be_kept_as_a_label(save):
    path = save("text,label\nx,EU\ny,NA\n")
    assert (read(path)[1], read(path, missing_values=[])[1]) == (("y", []), ("y", ["NA"]))


def test_a_later_file_follows_the_training_file(save):
    train = save("text,labels\nx,a|b\ny,\n")
    test = save('text,labels\np,"new, one"\nq,a;b\nr,\ns,[]\n', "test.csv")
    assert [labels for _, labels in read(train, {"test": test})[2:]] == [["new, one"], ["a", "b"], [], []]
    _, settled = read_dataset(PrepareRows(), {"train": save("text,labels\nx,a\ny,b\n"), "test": save(CSV, "test.csv")})
    assert (settled.label_separator, settled.blank_labels) == ("auto", "auto")


def test_a_labels_file_may_have_a_row_for_each_label(save):
    labels = save("id,label\n2,b\n1,a\n1,b\n", "labels.csv")
    assert read(save("id,text\n1,x\n2,y\n"), {"train_labels": labels}) == [("x", ["a", "b"]), ("y", ["b"])]


def test_a_row_for_each_rater_is_a_vote(save):
    path = save("id,text,a,b\n1,x,1,0\n1,x,1,1\n1,x,0,0\n2,y,0,1\n")
    assert read(path, label_threshold=0.5) == [("x", ["a"]), ("y", ["b"])]


def label_studio(number, text, *answers):
    def result(labels):
        return [{"from_name": "topic", "type": "choices", "value": {"choices": labels}}] if labels else []

    annotations = [{"result": result(own), "was_cancelled": own is None} for own in answers]
    return {
        "id": number,
        "data": {"text": text},
        "annotations": annotations,
        "predictions": [{"result": result(["z"])}],
    }


def prodigy(number, text, labels):
    return {
        "text": text,
        "_input_hash": number,
        "accept": labels or [],
        "answer": "ignore" if labels is None else "accept",
    }


def argilla(number, text, labels):
    responses = {} if labels is None else {"topic": [{"value": labels, "user_id": "u"}]}
    return {"id": number, "fields": {"text": text}, "metadata": {}, "responses": responses, "suggestions": {}}


def argilla_flat(number, text, labels):
    responses = {"topic.responses": [["z"], labels], "topic.responses.status": ["discarded", "submitted"]}
    return {"id": number, "text": text, **(dict.fromkeys(responses) if labels is None else responses)}


@pytest.mark.parametrize("export", [label_studio, prodigy, argilla, argilla_flat])
def test_an_annotation_tools_export_leaves_out_what_was_not_answered(save, export):
    rows = [export(number, *row) for number, row in enumerate([*ROWS, ("skipped", None)])]
    path, column = save(json.dumps(rows), "rows.json"), "accept" if export is prodigy else "topic"
    assert read(path, labels=column) == ROWS and summarize(dataset(path, labels=column))["unlabelled_rows"] == 1


def test_annotators_who_differ_need_a_threshold(save):
    path = save([label_studio(1, "x", ["a", "b"], ["a"], ["a"])])
    assert read(path, labels="topic", label_threshold=0.5) == [("x", ["a"])]
    with refused("--label-threshold"):
        read(path, labels="topic")


def test_doccano_and_fasttext(save):
    assert read(save(CSV.replace("labels", "label").replace("|", "#"))) == ROWS
    assert read(save("no label\nfroze __label__a __label__b\n", "rows.train")) == [
        ("no label", []),
        ("froze", ["a", "b"]),
    ]


def parquet(path, feature=None, **columns):
    metadata = feature and {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), path / "rows.parquet")
    return path / "rows.parquet"


def test_parquet_class_numbers_take_their_names_also_in_a_later_file(tmp_path, save):
    train = parquet(tmp_path, {"names": ["bad", "good"], "_type": "ClassLabel"}, text=["x", "y", "z"], label=[0, 1, -1])
    assert read(train, {"test": save("text,label\nw,1\n")}) == [("x", ["bad"]), ("y", ["good"]), ("w", ["good"])]


def test_parquet_text_as_bytes_beside_columns_that_cannot_be_read(tmp_path):
    unused = {"when": pyarrow.array([2**62], pyarrow.timestamp("us")), "image": [b"\xff\xd8"]}
    path = parquet(tmp_path, text=["où".encode()], labels=[[b"a"]], **unused)
    assert read(path) == [("où", ["a"])]
    with refused("row 1: 'image' holds bytes that are not UTF-8"):
        read(path, text="image")


def workbook(path, *rows, stored=None):
    """`stored` is put in the place of the formula 1+0, as a spreadsheet would save it."""
    book = openpyxl.Workbook()
    for row in (("text", "a", "note"), *rows):
        book.active.append(row)
    book.active["C2"].number_format = "yyyy-mm-dd"
    book.save(path / "made.xlsx")
    with zipfile.ZipFile(path / "made.xlsx") as made, zipfile.ZipFile(path / "rows.xlsx", "w") as saved:
        for name in made.namelist():
            content = made.read(name).decode()
            saved.writestr(name, re.sub(r"><f>1\+0</f><v ?(/>|></v>)", stored, content) if stored else content)
    return path / "rows.xlsx"


@pytest.mark.filterwarnings("ignore:Cell C2")
def test_xlsx_line_breaks_stored_results_and_unused_errors(tmp_path):
    rows = [("one_x000D_\ntwo", "=1+0", 10**12), ("#1 FAN", 0, "#N/A")]
    assert read(workbook(tmp_path, *rows, stored="><f>1+0</f><v>1</v>")) == [("one\ntwo", ["a"]), ("#1 FAN", [])]
    assert read(workbook(tmp_path, ("x", 1), ("y", "=1+0"), stored=' t="str"><f>""</f><v></v>'))[0] == ("x", ["a"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("x", "=1+0"), "row 4: 'a' is a formula with no stored value"),
        (("=A2", 1), "row 4: 'text' is a formula with no stored value"),
        (("x", "#N/A"), "row 4: 'a' holds the error #N/A"),
        (("#REF!", 1), "row 4: 'text' holds the error #REF!"),
    ],
)
def test_an_xlsx_cell_with_no_value_is_not_read_as_one(tmp_path, row, message):
    with refused(message):
        read(workbook(tmp_path, ("p", 1), ("q", 0), row))


def test_documents_from_rankcp_with_one_not_labelled_yet(save):
    clauses = [{"clause_id": "1", "emotion_category": "joy", "emotion_token": "glad", "clause": "she was glad"}]
    documents = [
        {"doc_id": "7", "pairs": [[1, 1]], "clauses": clauses},
        {"doc_id": "8", "pairs": None, "clauses": clauses},
    ]
    found = read_dataset(PrepareDocuments(), {"train": save(json.dumps(documents), "all.json")})[0]
    assert [(own.id, own.views["text"], own.gold) for own in found.examples] == [("7", ["she was glad."], [[1, 1]])]
    assert summarize(found)["unlabelled_rows"] == 1


@given(
    st.lists(st.sets(st.sampled_from(NAMES)).map(sorted), max_size=8),
    st.sampled_from([*CELLS.values(), *(mark.join for mark in ("|", ";", ", ", "#", "\n"))]),
)
def test_any_labels_survive_any_form(rows, cell):
    rows = [*rows, NAMES, *([name] for name in NAMES)]
    table = InMemory("rows", [{"text": str(number), "labels": cell(own)} for number, own in enumerate(rows)])
    assert [labels for _, labels in read(table)] == rows
