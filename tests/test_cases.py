"""Files as people export them, through the real commands. cases/README.md says what is right for each."""

import contextlib
import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest
from dvc.utils.hydra import apply_overrides

import tailfold
from support import COMMIT, ROOT, shell, starter_arguments, topic_rows
from tailfold.cli.compare import _Revision
from tailfold.cli.init import dataset_name
from tailfold.cli.inspect import settled
from tailfold.cli.main import main
from tailfold.config.params import load_params, parse_params, parse_prepare
from tailfold.config.schema import READING_OPTIONS
from tailfold.data.reading import summarize
from tailfold.prediction.format import read_manifest
from tailfold.prediction.model import task_and_reader
from tailfold.tasks import read_dataset

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_bytes())
# The option that each ambiguous file's message names.
ANSWERS = {"long-no-id.csv": ["--repeated-texts", "merge"], "jigsaw-fractions.csv": ["--label-threshold", "0.5"]}


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.chdir(FOLDER)

    def run(*arguments, piped=None):
        if piped is not None:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        capsys.readouterr()
        main(list(map(str, arguments)))
        printed = capsys.readouterr().out
        if arguments[0] == "predict":
            return [json.loads(line) for line in printed.splitlines()]
        return json.loads(printed) if "--json" in arguments else printed

    return run


def trained(folder, data, **options):
    tailfold.fit(data, encoder="none", **options).save(folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def flags_model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("flags"), FOLDER / "flags-train.csv")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_case_gives_its_right_value(run, case):
    command = ["inspect", case["file"], "--json", *case["options"]]
    undecodable = case.get("or_error_with") == "--encoding"
    if "error_with" in case or case["file"] in ANSWERS or undecodable:
        with pytest.raises(SystemExit) as stop:
            run(*command)
        answer = ["--encoding", "cp1252"] if undecodable else ANSWERS.get(case["file"], [])
        assert all(word in str(stop.value) for word in [case.get("error_with") or case["or_error_with"], *answer[:1]])
        command += answer
    if "rows" in case:
        summary = run(*command)
        assert {key: summary[key] for key in ("rows", "label_counts") if key in case}.items() <= case.items()
        # What was settled reads the file in the same way again, as it does from params.yaml.
        options = dict(zip(command[3::2], command[4::2], strict=True))
        files = {"train": FOLDER / case["file"]}
        if "--label-names" in options:
            files["label_names"] = FOLDER / options["--label-names"]
        dataset, again = read_dataset(parse_prepare(summary["reading"], ""), files)
        assert summarize(dataset).items() <= summary.items() and settled(again) == summary["reading"]


def test_rows_not_labelled_yet_are_left_out_unless_a_blank_means_no_label(run):
    summary = run("inspect", "not-yet-labelled.csv", "--json")
    assert [summary[key] for key in ("rows", "unlabelled_rows", "rows_without_label")] == [2, 2, 0]
    assert "--blank-labels no_label" in run("inspect", "not-yet-labelled.csv")
    summary = run("inspect", "not-yet-labelled.csv", "--json", "--blank-labels", "no_label")
    assert [summary[key] for key in ("rows", "unlabelled_rows", "rows_without_label")] == [4, 0, 2]


def test_a_blank_in_a_list_column_is_shown_as_a_choice(run):
    assert "--blank-labels unlabelled" in run("inspect", "list.csv.gz")
    assert run("inspect", "list.csv.gz", "--json", "--blank-labels", "unlabelled")["rows"] == 5


def test_a_row_of_minus_one_is_unscored(run):
    files = ["--test", "jigsaw-test.csv", "--test-labels", "jigsaw-test-labels.csv"]
    test = run("inspect", "jigsaw-train.csv", "--text", "comment_text", *files, "--json")["test"]
    assert [test[key] for key in ("rows", "unscored_rows", "rows_without_label")] == [2, 1, 0]


def test_test_rows_that_share_a_group_with_training_rows_are_counted(run, tmp_path):
    command = ["inspect", "groups-train.csv", "--group", "cust", "--test"]
    assert "12 test rows share their group" in run(*command, "groups-test.csv")
    (tmp_path / "test.csv").write_text("text,labels,cust\na,a,C1\nb,a,new\nc,a,\n")
    assert run(*command, tmp_path / "test.csv", "--json")["test"]["rows_in_train_groups"] == 1


def test_the_training_file_settles_the_label_columns(run, flags_model):
    summary = run("inspect", "flags-train.csv", "--test", "flags-test-extra.csv", "--json")
    assert summary["test"]["label_counts"] == {"toxic": 6, "insult": 0}
    assert tailfold.load(flags_model).manifest.reading.labels == ["toxic", "insult"]
    scores = run("score", flags_model, "flags-test-extra.csv", "--json")
    assert scores["rows"] == 12 and "reviewed" not in json.dumps(scores)


def test_score_gives_the_same_for_flags_and_for_lists(run, tmp_path):
    rows = topic_rows(90)
    names = sorted({label for own in rows.labels for label in own})
    flags = rows.drop(columns="labels").assign(**{name: [int(name in own) for own in rows.labels] for name in names})
    flags.to_csv(tmp_path / "flags.csv", index=False)
    rows.to_json(tmp_path / "lists.jsonl", orient="records", lines=True)
    model = trained(tmp_path, tmp_path / "flags.csv")
    scores = run("score", model, tmp_path / "flags.csv", "--json")
    assert scores["macro_f1"] > 0.9
    assert run("score", model, tmp_path / "lists.jsonl", "--labels", "labels", "--json") == scores
    flags.loc[:9, names] = -1
    flags.to_csv(tmp_path / "flags.csv", index=False)
    scores = run("score", model, tmp_path / "flags.csv", "--json")
    assert (scores["rows"], scores["unscored_rows"]) == (80, 10)


def test_a_model_that_settled_no_columns_scores_those_of_its_labels(run, tmp_path):
    rows = pd.read_csv(FOLDER / "flags-train.csv")
    tailfold.Classifier("none").fit(rows.text, rows[["toxic", "insult"]]).model_.save(tmp_path / "model")
    assert "reviewed" not in run("score", tmp_path / "model", "flags-test-extra.csv")


def test_a_model_in_format_1_reads_labels_as_its_training_data_had_them():
    _, reader = task_and_reader(read_manifest(ROOT / "tests/saved/format1/arguments"))
    expected = [sorted(filter(None, labels.split("|"))) for labels in starter_arguments().labels]
    assert [example.gold for example in reader.read(ROOT / "data/arguments.csv", None, None)[0]] == expected


def test_predict_takes_the_first_row_for_the_header(run, flags_model):
    texts = pd.read_csv(FOLDER / "header-predict.csv").text.tolist()
    assert run("predict", flags_model, "header-predict.csv") == tailfold.load(flags_model).annotate(texts)


def test_lines_of_prose_are_not_cut_at_their_commas(run, flags_model, tmp_path):
    text = (FOLDER / "first-line.txt").read_text()
    expected = tailfold.load(flags_model).annotate(text.splitlines())
    assert run("predict", flags_model, "first-line.txt") == run("predict", flags_model, "-", piped=text) == expected
    assert [line["id"] for line in run("predict", flags_model, "-", piped="id, text\n7, thing\n")] == ["7"]


@pytest.mark.parametrize("line", ["well, about thing 7, thanks", "1,000,000 things"])
def test_piped_text_is_not_taken_for_the_training_files_columns(run, tmp_path, line):
    pd.read_csv(FOLDER / "flags-train.csv").iloc[:, 1:].to_csv(tmp_path / "t.tsv", sep="\t", header=False, index=False)
    model = trained(tmp_path, tmp_path / "t.tsv", columns=["text", "a", "b"])
    assert run("predict", model, "-", piped=line) == tailfold.load(model).annotate([line])
    assert run("predict", model, "-", piped="thing 7\t0\t1") == tailfold.load(model).annotate(["thing 7"])


def test_a_model_keeps_its_encoding_until_told_otherwise(run, tmp_path):
    model = trained(tmp_path, FOLDER / "windows-1252.csv", encoding="cp1252")
    text = "text\nreçu égaré\n"
    (tmp_path / "old.csv").write_text(text, encoding="cp1252")
    (tmp_path / "new.csv").write_text(text, encoding="utf-8")
    expected = tailfold.load(model).annotate(["reçu égaré"])
    assert run("predict", model, tmp_path / "old.csv") == run("predict", model, "-", piped=text) == expected
    assert run("predict", model, tmp_path / "new.csv", "--encoding", "utf-8") == expected
    with pytest.raises(SystemExit, match="name an encoding such as"):
        run("predict", model, tmp_path / "new.csv", "--encoding", "base64")


def test_every_reading_option_is_an_option_of_inspect(run, capsys):
    with pytest.raises(SystemExit):
        run("inspect", "--help")
    printed = capsys.readouterr().out
    assert [name for name in READING_OPTIONS if f"--{name.replace('_', '-')} " not in printed] == []


def test_params_are_yaml_1_2():
    content = (ROOT / "params.yaml").read_text().replace("group: conclusion", "group: No")
    assert parse_params(content).datasets["arguments"].prepare.group == "No"


@pytest.mark.parametrize(
    ("folder", "name"),
    [("2024-tickets", "data_2024-tickets"), ("données", "donnees"), ("工单", "dataset"), ("Null", "data_Null")],
)
def test_a_dataset_name_can_be_addressed_by_an_override(tmp_path, folder, name):
    assert dataset_name(folder) == name
    (tmp_path / "params.yaml").write_text(f"datasets:\n  {name}:\n    seed: 1\n")
    apply_overrides(tmp_path / "params.yaml", [f"datasets.{name}.seed=2"])
    assert "seed: 2" in (tmp_path / "params.yaml").read_text()


def test_init_joins_an_enclosing_repository_and_stores_what_it_settled(run, tmp_path):
    shell("git init -q && touch mine && git add mine", tmp_path)
    project = tmp_path / "models" / "why?"
    run("init", project, "--train", "not-yet-labelled.csv", "--encoder", "none")
    assert not (project / ".git").exists() and shell("git status --porcelain", tmp_path) == "A  mine\n"
    prepare = load_params(project / "params.yaml").datasets["why"].prepare
    assert (prepare.labels, prepare.label_form, prepare.blank_labels) == (["billing", "crash"], ["flags"], "unlabelled")

    (project / "dvc.lock").write_text("schema: '2.0'\nstages: {}\n")
    shell(COMMIT, project)
    with contextlib.chdir(project), contextlib.ExitStack() as stack:
        assert _Revision("HEAD", stack).active == _Revision("workspace", stack).active == ["why"]


def test_init_starts_its_own_repository_in_an_ignored_folder(run, tmp_path):
    shell("git init -q && echo scratch > .gitignore", tmp_path)
    run("init", tmp_path / "scratch/made", "--train", "flags-train.csv", "--encoder", "none")
    assert (tmp_path / "scratch/made/.git").is_dir()
