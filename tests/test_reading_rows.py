import csv
import json
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailfold.config.schema import PrepareRows
from tailfold.data.formats.header import Expected
from tailfold.data.reading import summarize
from tailfold.data.records import InMemory
from tailfold.data.tables import read_table
from tailfold.errors import TailfoldError
from tailfold.tasks import read_dataset
from tailfold.tasks.multilabel.reader import RowReader
from tailfold.tasks.multilabel.stance import negate
from tailfold.tasks.multilabel.task import MultilabelTask

ROWS = [
    ("001", 'It says "no"; twice, too', ["login", "slow page"]),
    ("002", "null", []),
    ("003", "Zwei Zeilen\n两行", ["slow page"]),
    ("004", "=2+2", ["login"]),
]
TABLE = pd.DataFrame(ROWS, columns=["id", "text", "labels"])
FLAGS = TABLE[["id", "text"]].assign(**{name: [name in row[2] for row in ROWS] for name in ("login", "slow page")})


def listed(mark):
    return TABLE.assign(labels=TABLE.labels.map(mark.join))


def read(path, files=None, **settings):
    corpus, _ = read_dataset(PrepareRows(**settings), {"train": path, **(files or {})})
    return [(example.id, example.views["text"][0], example.gold) for example in corpus.examples]


def saved(folder, content, name="rows.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


LIST_FORMS = {
    **{f"joined by {mark!r}": listed(mark).to_csv(index=False) for mark in ("|", ", ", ";", "#", "\n")},
    "python lists and an index": TABLE.to_csv(),
    "numpy lists": TABLE.assign(labels=TABLE.labels.map(lambda row: str(row).replace(",", ""))).to_csv(),
    "excel's semicolons": "\ufeff" + listed("|").rename(columns=str.upper).to_csv(sep=";", lineterminator="\r\n"),
    "tabs in a .csv": listed(",").to_csv(sep="\t"),
    "a title and empty rows": "Labels\nExport, May\n\n"
    + listed("|").to_csv(index=False).replace("\n002", "\n,,\n\n002"),
    "labels in two cases": listed("|").to_csv().replace(",login\n", ",LOGIN\n"),
    "a label with a full stop": listed("|").to_csv().replace(",login\n", ",login.\n"),
}


@pytest.mark.parametrize("form", LIST_FORMS)
def test_every_form_of_list_reads_the_same(tmp_path, form):
    assert read(saved(tmp_path, LIST_FORMS[form]), labels="labels") == ROWS


@pytest.mark.parametrize("kind", [bool, int, float])
def test_flag_columns_are_found(tmp_path, kind):
    assert read(saved(tmp_path, FLAGS.astype({"login": kind, "slow page": kind}).to_csv())) == ROWS


def test_flags_in_other_spellings_beside_a_list(tmp_path):
    path = saved(tmp_path, "text;a;b;tags\nno\xa0break;1.0E+00;x;ｃ\ny;0,0;;c|d\nz;0;;c\n")
    assert read(path, labels=["a", "b", "tags"])[:2] == [("1", "no break", ["a", "b", "c"]), ("2", "y", ["c", "d"])]


def test_a_flag_column_that_only_the_test_file_has_is_no_label(tmp_path):
    test = saved(tmp_path, "text,A,new\ny,1,1\n", "test.csv")
    assert read(saved(tmp_path, "text,a\nx,1\n"), {"test": test})[1] == ("1", "y", ["a"])


def test_an_empty_text_in_a_table_of_one_column_is_a_row(tmp_path):
    records = read_table(saved(tmp_path, 'text\na\n""\n\nb\n'), Expected(["text"]))
    assert [record.text("text") for record in records] == ["a", "", "b"]


def test_a_tsv_may_quote_nothing(tmp_path):
    texts = ['"Stop" she said', '"never closed', "plain", 'a 5" screen', '"open at the end']
    path = saved(tmp_path, "text\ta\n" + "".join(f"{text}\t1\n" for text in texts), "rows.tsv")
    assert [text for _, text, _ in read(path)] == texts


def test_json_lines_parquet_and_xlsx(tmp_path):
    TABLE.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    TABLE.to_parquet(tmp_path / "rows.parquet")
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        pd.DataFrame({"notes": ["read me"]}).to_excel(book, sheet_name="cover")
        listed("|").to_excel(book, sheet_name="rows", index=False, startrow=2)
        book.sheets["rows"]["B7"].data_type = "s"
    for suffix in ("jsonl", "parquet", "xlsx"):
        assert read(tmp_path / f"rows.{suffix}", labels="labels") == ROWS


def test_numbers_with_a_names_file_and_no_header(tmp_path):
    numbered = TABLE.assign(labels=["0,1", "", "1", "0"]).to_csv(sep="\t", index=False, header=False)
    names = {"label_names": saved(tmp_path, "login\nslow page\n", "names.txt")}
    assert read(saved(tmp_path, numbered, "rows.tsv"), names, labels="labels", columns=list(TABLE)) == ROWS


def test_labels_in_a_second_file_are_joined_on_id(tmp_path):
    labels = saved(tmp_path, FLAGS.drop(columns="text")[::-1].to_csv(index=False), "labels.csv")
    assert read(saved(tmp_path, TABLE[["id", "text"]].to_csv()), {"train_labels": labels}) == ROWS
    with pytest.raises(TailfoldError, match=r"labels\.csv, row 2: the id '004' has no text"):
        read(saved(tmp_path, TABLE[["id", "text"]][:3].to_csv()), {"train_labels": labels})


def lists(cells, separator="auto", known=()):
    settings = PrepareRows(labels="tags", label_form="list", label_separator=separator, repeated_texts="keep")
    rows = InMemory("f", [{"text": "x", "tags": cell} for cell in cells])
    return [example.gold for example in RowReader(settings, MultilabelTask(list(known))).read(rows, None, None)[0]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["food, drink|travel", "travel"], ["food, drink", "travel"]),
        (["food, drink;travel", "travel", "food, drink"], ["food, drink", "travel"]),
        (["['food, drink', 'travel']"], ["food, drink", "travel"]),
        (["C#, Java", "C#", "C#,Go"], ["C#", "Java"]),
        (["#a #b", "#b"], ["a", "b"]),
        (["(none)"], ["(none)"]),
    ],
)
def test_a_label_keeps_its_own_punctuation(cells, expected):
    assert lists(cells)[0] == expected


def test_an_unclear_separator_is_asked_for_unless_the_labels_are_known():
    with pytest.raises(TailfoldError, match="'food, drink' could be one label or several"):
        lists(["food, drink", "travel"])
    assert lists(["food, drink"], "none") == lists(["Food, drink"], known=["food, drink"]) == [["food, drink"]]
    assert lists(["food, drink"], ",") == lists(["food, drink"], known=["food"]) == [["drink", "food"]]


@given(st.lists(st.text("[]()'\"{},;|# a1\\\n", max_size=12), min_size=1, max_size=4))
def test_any_label_cells_give_labels_or_our_error(cells):
    try:
        assert all(label and label == label.strip() for row in lists(cells) for label in row)
    except TailfoldError as error:
        assert str(error).startswith("f, row ")


@given(
    st.lists(
        st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r"), max_size=20), min_size=1, max_size=5
    ),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_delimiter(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([["text", "a"], *([text, 1] for text in texts)])
    assert [text for _, text, _ in read(path)] == [text.strip() for text in texts]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text,a\n1,x,1\n1,y,0\n", "rows.csv, row 3: the id '1' is also on row 2"),
        ("id,text,a\n1,x,1\n,y,0\n", "rows.csv, row 3: the id is empty"),
        ("text,a\nx,1\ny, with a comma,0\n", "row 3: 3 cells for 2 columns"),
        ("text,a\nx,1\ncut short\n", "row 3: 1 cells for 2 columns"),
        ('text,a\n"never closed,1\ny,0\n', "row 2: the quoting is broken"),
        ("txt,a\nx,1\n", "row 1: there is no column 'text'. Did you mean 'txt'?"),
        ("text,a,A\nx,1,0\n", "two columns are named 'a'"),
        ("text,a,b\n" + "x,1,0\n" * 9 + "y,l,1\n", "row 11: 'a' holds 'l'. Write 0 or 1"),
        ("text,tags\nx,login\n", "has no 0/1 columns"),
        ("text,a\nx,0\n", "has no labelled row"),
        ("text,a\n", "has no rows"),
        ("text,a\nx,1\ntext,a\n", "row 3: the header is repeated"),
        ("text,a\ncafé,1\n".encode("cp1252"), "is not UTF-8 text. Save it as UTF-8"),
    ],
)
def test_bad_input_names_the_file_the_row_and_the_fix(tmp_path, content, message):
    with pytest.raises(TailfoldError, match=re.escape(message)):
        read(saved(tmp_path, content))


def test_the_summary_counts_what_a_user_should_know(tmp_path):
    train = saved(tmp_path, "text,labels\nSame,a\nsame ,b\n,a\nother,\n")
    test = saved(tmp_path, json.dumps({"text": "other", "labels": ["new"]}), "test.jsonl")
    summary = summarize(read_dataset(PrepareRows(labels="labels"), {"train": train, "test": test})[0])
    counts = ("rows", "rows_without_label", "empty_texts", "duplicate_rows", "texts_with_conflicting_labels")
    assert [summary[name] for name in counts] == [4, 1, 1, 1, 1]
    assert (summary["label_counts"], summary["labels_only_in_test"]) == ({"a": 2, "b": 1}, ["new"])
    assert summary["test"]["texts_also_in_train"] == 1


@pytest.mark.parametrize(
    ("claim", "negated"),
    [
        ("We should ban cars", "We should not ban cars"),
        ("We should not ban cars", "We should ban cars"),
        ("We shouldn’t ban cars", "We should ban cars"),
        ("We need a plan", "We do not need a plan"),
        ("We do not need a plan", "We need a plan"),
        ("Europe needs an army", "Europe does not need an army"),
        ("Europe does not need an army", "Europe does need an army"),
        ("Schools can't cope", "Schools can cope"),
        ("Schools can cope", "Schools cannot cope"),
        ("Exams are unfair", "Exams are not unfair"),
        ("Lockdown has failed", "Lockdown has not failed"),
        ("The town has a duty", "The town does not have a duty"),
        ("Homework does more harm than good", "Homework does not do more harm than good"),
        ("The will of voters must prevail", "The will of voters must not prevail"),
        ("Tourism harms islands", "It is not true that Tourism harms islands"),
        ("People who are ill deserve pay", "It is not true that people who are ill deserve pay"),
        ("No child should go hungry", "It is not true that no child should go hungry"),
    ],
)
def test_negation(claim, negated):
    assert negate(claim) == (negated, negated.startswith("It is not true"))


def test_views_are_templates_and_a_cell_is_never_one(tmp_path):
    path = saved(
        tmp_path, "p,c,s,a\n{c},We should go,Against,1\nWhy,Rain helps,against,0\nSo,We should go,in favor of,0\n"
    )
    views = {"concat": ["{p}", "{c}", "{s}"], "rewrite": "{p}. {stated_claim}"}
    corpus, _ = read_dataset(PrepareRows(views=views, stance={"column": "s", "claim": "c"}), {"train": path})
    assert corpus.examples[0].views == {
        "concat": ["{c}", "We should go", "Against"],
        "rewrite": ["{c}. We should not go"],
    }
    assert corpus.examples[2].views["rewrite"] == ["So. We should go"] and corpus.notes["rewrite_fallbacks"] == 1


@pytest.mark.parametrize("cell", [r"['a\ud800']", f"[0x{'f' * 5000}]"], ids=["surrogate", "number"])
def test_a_list_that_could_not_be_written_out_is_refused(tmp_path, cell):
    with pytest.raises(TailfoldError, match=r"row 2: .* is not a readable list"):
        read(saved(tmp_path, f"text,tags\nx,{cell}\n"), labels="tags")


def test_input_past_a_limit_is_refused(tmp_path):
    with pytest.raises(TailfoldError, match="row 2: the text has 1,000,001 characters"):
        read(saved(tmp_path, f"text,a\n{'x' * 1_000_001},1\n"))
    with pytest.raises(TailfoldError, match="has 5,001 labels, and the limit is 5,000"):
        read(saved(tmp_path, "text,tags\n" + "".join(f"x,tag{n}\n" for n in range(5001))), labels="tags")
