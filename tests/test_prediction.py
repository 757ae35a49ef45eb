import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tailfold
from support import Workspace, read_lines, save_tiny_encoder, shell, write_lines
from tailfold.cli.main import main
from tailfold.compute.files import read_json, write_json
from tailfold.errors import TailfoldError

TEST_FILES = {"arguments": "data/test.csv", "stories": "data/test.jsonl"}
ANSWERS = {"arguments": "labels", "stories": "pairs"}


@pytest.fixture(scope="module")
def models(trained):
    return {name: tailfold.load(trained.model(name)) for name in TEST_FILES}


def command(capsys, *arguments):
    capsys.readouterr()
    main([str(argument) for argument in arguments])
    return capsys.readouterr().out


@pytest.mark.parametrize("dataset", TEST_FILES)
def test_the_command_and_the_api_repeat_what_evaluate_scored(trained, models, capsys, dataset):
    path, key = trained.root / TEST_FILES[dataset], ANSWERS[dataset]
    expected = [line[key] for line in trained.predictions(dataset)]
    printed = [json.loads(line) for line in command(capsys, "predict", trained.model(dataset), path).splitlines()]
    table = pd.read_csv(path) if dataset == "arguments" else pd.read_json(path, lines=True)
    assert any(expected) and [line[key] for line in printed] == models[dataset].predict(table) == expected
    scores = json.loads(command(capsys, "score", trained.model(dataset), path, "--json"))
    stored = {name: value for name, value in trained.metrics(dataset, "scores").items() if name.endswith("f1")}
    assert {name: scores[name] for name in stored} == stored


def test_scores_do_not_depend_on_the_other_rows(trained, models, monkeypatch):
    table = pd.read_csv(trained.root / "data/test.csv")[::-1][:9]
    together = models["arguments"].predict_proba(table)
    monkeypatch.setattr("tailfold.prediction.model._CHUNK_ROWS", 1)
    pd.testing.assert_frame_equal(models["arguments"].predict_proba(table), together, atol=2e-3)
    assert list(together.index) == list(table.index) and "money" in together


def test_raw_text_gives_its_clauses_result_with_offsets(models):
    text = "  He lost his job,  so he was sad. Nobody knew"
    raw, given, empty = models["stories"].annotate([text, ["He lost his job", "so he was sad", "Nobody knew"], "?!"])
    assert raw["scores"] == given["scores"] and raw["pairs"] == given["pairs"]
    assert [(clause["start"], clause["end"]) for clause in raw["clauses"]] == [(2, 18), (20, 34), (35, 46)]
    assert empty == {"id": "3", "pairs": [], "scores": [], "clauses": []}
    spaced, unspaced = models["stories"].predict_proba([["他 丢 了 工作", "很 难过"], "他丢了工作，很难过。"])
    assert spaced == unspaced and models["stories"].predict([]) == []


def test_a_long_document_is_read_whole_up_to_the_limit(models):
    short, long = models["stories"].predict_proba(["He left, sadly.", "It rained, " * 300])
    assert (len(short), long[-1][:2]) == (4, [300, 300])
    with pytest.raises(TailfoldError, match="row 1: the document has 2,001 clauses"):
        models["stories"].predict(["no, " * 2001])


def test_the_wrong_kind_of_input_is_explained(models):
    with pytest.raises(TailfoldError, match="Put one text in a list"):
        models["stories"].predict("a text")
    with pytest.raises(TailfoldError, match="Pass a DataFrame"):
        models["arguments"].predict(["a text"])


def test_each_output_format_keeps_text_as_text(trained, tmp_path, capsys):
    rows = [{"id": "007", "premise": "=1+1", "conclusion": "We should add", "stance": "against"}]
    write_lines(tmp_path / "new.jsonl", rows)
    for suffix in ("jsonl", "csv", "tsv", "parquet", "xlsx"):
        command(
            capsys,
            "predict",
            trained.model("arguments"),
            tmp_path / "new.jsonl",
            "--output",
            tmp_path / f"out.{suffix}",
        )
    (line,) = read_lines(tmp_path / "out.jsonl")
    for suffix, delimiter in (("csv", ","), ("tsv", "\t")):
        (row,) = csv.DictReader(io.StringIO((tmp_path / f"out.{suffix}").read_text()), delimiter=delimiter)
        assert (row["id"], row["premise"], row["labels"]) == ("007", "'=1+1", "|".join(line["labels"]))
    assert pd.read_parquet(tmp_path / "out.parquet")["score:money"].tolist() == [line["scores"]["money"]]
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_the_submission_format(trained, tmp_path, capsys):
    output = tmp_path / "run.tsv"
    command(
        capsys,
        "predict",
        trained.model("arguments"),
        trained.root / "data/test.csv",
        "--submission",
        "--output",
        output,
    )
    table = pd.read_csv(output, sep="\t", index_col="id")
    assert [list(table.columns[row == 1]) for row in table.values] == [
        line["labels"] for line in trained.predictions("arguments")
    ]


def test_a_bad_row_leaves_an_existing_output_alone(trained, tmp_path, capsys):
    (tmp_path / "new.csv").write_text("premise,conclusion,stance\nx,y,maybe\n")
    (tmp_path / "out.csv").write_text("mine")
    for output, message in (
        ("out.csv", "row 2: the stance 'maybe' is not known"),
        ("new.csv", "would replace the input"),
    ):
        with pytest.raises(SystemExit, match=message):
            command(
                capsys,
                "predict",
                trained.model("arguments"),
                tmp_path / "new.csv",
                "--output",
                tmp_path / output,
                "--force",
            )
    assert (tmp_path / "out.csv").read_text() == "mine" and len(list(tmp_path.iterdir())) == 2


def test_an_export_works_with_no_encoder_no_network_and_neither_dvc_nor_mlflow(tmp_path, capsys):
    workspace = Workspace(tmp_path, save_tiny_encoder(tmp_path / "encoder"))
    workspace.run("stories")
    command(capsys, "export", workspace.model("stories"), tmp_path / "export")
    (tmp_path / "export").rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "encoder")
    printed = shell("tailfold predict moved - < data/test.jsonl", tmp_path, HF_HUB_OFFLINE="1")
    assert [json.loads(line)["scores"] for line in printed.splitlines()] == [
        line["scores"] for line in workspace.predictions("stories")
    ]
    code = "import sys, tailfold; tailfold.load('moved').predict(['a']); assert not {'dvc', 'mlflow'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def change_manifest(**changes):
    return lambda folder: write_json(folder / "model.json", read_json(folder / "model.json") | changes)


def first_weights(folder):
    return next(folder.rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (change_manifest(format=3), "has format 3, and this tailfold reads up to 2. Upgrade"),
        (change_manifest(thresholds=[0.999]), "model.json is missing, damaged or edited"),
        (lambda folder: (folder / "model.json").write_text("{"), "model.json is missing, damaged or edited"),
        (lambda folder: (folder / "model.json").unlink(), "is not a model"),
        (lambda folder: first_weights(folder).unlink(), "safetensors is missing"),
        (lambda folder: first_weights(folder).write_bytes(first_weights(folder).read_bytes()[:-1] + b"x"), "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(trained, tmp_path, harm, message):
    harm(shutil.copytree(trained.model("stories"), tmp_path / "model"))
    with pytest.raises(TailfoldError, match=message):
        tailfold.load(tmp_path / "model")


def link_out(folder):
    first_weights(folder / "weights").rename(outside := folder.parent / "outside")
    (folder / "weights/main/fold1.safetensors").unlink(missing_ok=True)
    (folder / "weights/main/fold1.safetensors").symlink_to(outside)


def change_encoder(name, **changes):
    def harm(folder):
        path = folder / "encoders/main" / name
        write_json(path, (read_json(path) if path.exists() else {}) | changes)

    return harm


@pytest.mark.parametrize(
    "harm",
    [
        link_out,
        change_encoder("config.json", auto_map={"AutoModel": "mine.Model"}),
        change_encoder("config.json", attn_implementation="someone/kernel"),
        change_encoder("tokenizer_config.json", vocab_file="../../../outside"),
        change_encoder("model.safetensors.index.json", weight_map={"a": "../../../outside"}),
    ],
)
def test_a_model_cannot_lead_the_loader_out_of_its_folder(tmp_path, harm):
    harm(shutil.copytree(Path(__file__).parent / "saved/format1/stories", tmp_path / "model"))
    with pytest.raises(TailfoldError, match=r"link out of the model's folder|names other files or code"):
        tailfold.load(tmp_path / "model")


@pytest.mark.parametrize(
    "folder",
    sorted((Path(__file__).parent / "saved").glob("format*/*")),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_a_model_saved_in_any_released_format_still_predicts_the_same(folder):
    recorded = read_json(folder / "recorded.json")
    for found, expected in zip(tailfold.load(folder).annotate(recorded["inputs"]), recorded["lines"], strict=True):
        scores = [line.pop("scores") for line in (found, expected)]
        assert found == expected
        np.testing.assert_allclose(*(list(s.values()) if isinstance(s, dict) else s for s in scores), atol=1e-3)
