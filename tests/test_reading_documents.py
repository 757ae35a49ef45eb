import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import MIRROR, needs_mirror
from tailfold.config.schema import PrepareDocuments
from tailfold.data.reading import summarize
from tailfold.errors import TailfoldError
from tailfold.tasks import read_dataset
from tailfold.tasks.pairs.clauses import normalize, split_clauses
from tailfold.tasks.pairs.reader import corpus_records

CORPUS = """7 2
 (2,1), (2,1), (2,2)
1,null,null,丢 了 1,000 元
2,sadness,难过,她 很 难过
8 1

1,null,null,天 晴 了
"""


def read(folder, content, name):
    (folder / name).write_text(content, encoding="utf-8")
    examples = read_dataset(PrepareDocuments(), {"train": folder / name})[0].examples
    return [(example.id, example.views["text"], example.gold) for example in examples]


def test_both_formats_read_the_same(tmp_path):
    lines = (
        '{"id": 7, "clauses": ["丢了1,000元，", "她很难过。"], "pairs": [[2, 2], [2, 1]]}\n\n'
        '{"ID": "8", "Clauses": ["天晴了"], "Pairs": []}'
    )
    expected = [("7", ["丢了1,000元，", "她很难过。"], [[2, 1], [2, 2]]), ("8", ["天晴了。"], [])]
    assert read(tmp_path, CORPUS, "a.txt") == read(tmp_path, lines, "a.jsonl") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", CORPUS.replace("(2,2)", "(2,3)"), "a.txt, row 1: the pair [2, 3] points outside its document"),
        ("a.txt", CORPUS.replace("7 2", "7 3"), "row 5: '8 1' should be `3,category,keyword,text`"),
        ("a.txt", CORPUS.replace("7 2", "7 1"), "row 4: '2,sadness,难过,她 很 难过' should be a document's id"),
        ("a.txt", CORPUS.replace("(2,2)", "(2;2)"), "row 2: "),
        ("a.txt", CORPUS.replace("8 1", "8 2"), "should have 2 clauses, but has 1"),
        ("a.jsonl", '{"clauses": ["a"], "pairs": [[0, 1]]}', "Number clauses from 1 to 1"),
        ("a.jsonl", '{"clauses": ["a"], "pairs": [1, 1]}', "Write [[emotion, cause], ...]"),
        ("a.jsonl", '{"clauses": [], "pairs": []}', "Give a list of one or more texts"),
        ("a.jsonl", '{"clauses": ["a"]}', "there is no column 'pairs'"),
        ("a.jsonl", '\n{"clauses": ["a"', "row 2: this is not valid JSON"),
    ],
)
def test_bad_documents_name_the_row_and_the_fix(tmp_path, name, content, message):
    with pytest.raises(TailfoldError, match=re.escape(message)):
        read(tmp_path, content, name)


@given(st.lists(st.sampled_from([*CORPUS.splitlines(), "", "0 0", "()", "(", "1,,,", "9 999999"]), max_size=8))
def test_any_lines_give_documents_or_our_error(lines):
    try:
        assert all(set(record.cells) == {"id", "clauses", "pairs"} for record in corpus_records(lines, "f"))
    except TailfoldError as error:
        assert str(error).startswith("f, row ")


@needs_mirror
def test_the_published_corpus_has_its_published_counts():
    folds = [MIRROR / f"ecpe/fold{n}_test.txt" for n in range(1, 11)]
    summary = summarize(read_dataset(PrepareDocuments(), {"train": MIRROR / "ecpe/all_data_pair.txt"}, folds)[0])
    found = [summary["rows"], summary["clauses"], summary["label_counts"]["pair"], summary["gold_pairs_lost"]]
    assert found == [1945, 28727, 2147, 40]


@pytest.mark.parametrize(
    "clauses",
    [
        ["Dr. Li paid 1,000.50 at 10:30,", " so she cried!", ' "Why?"', " he asked"],
        ["他说：", "“下雨了，", "真好！”", "大家都笑了。"],
        ["It was late", "\n\nSo was I.", " We left..."],
    ],
)
def test_clause_splitting(clauses):
    text = "".join(clauses)
    assert [text[start:end] for start, end in split_clauses(text)] == [clause.strip() for clause in clauses]


@given(st.text('ab1 好,.，。!"”\n', max_size=40))
def test_clauses_are_in_order_and_lose_no_word(text):
    spans = split_clauses(text)
    assert [edge for span in spans for edge in span] == sorted(edge for span in spans for edge in span)
    assert [c for start, end in spans for c in text[start:end] if c.isalnum()] == [c for c in text if c.isalnum()]


def test_spaces_go_only_from_chinese_documents():
    assert normalize(["他 有 QQ 号", "27 日"]) == normalize(["他有QQ号，", "27日。"]) == ["他有QQ号，", "27日。"]
    assert normalize(["I love  北京 so much."]) == ["I love 北京 so much."]
