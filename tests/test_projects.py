"""`tailfold inspect` and `tailfold init`, and the tutorial from a built wheel."""

import json
import re
import sys

import pytest
import yaml

from support import ROOT, read_lines, shell, starter_arguments
from tailfold.cli.main import main
from tailfold.config.params import load_params
from tailfold.data.dataset import Example
from tailfold.defaults import default_encoder

GIT_IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def test_inspect_counts_and_names_the_flag_columns(tmp_path, capsys):
    (tmp_path / "t.csv").write_text("title,body,age,billing,crash\na,b,31,1,0\nc,d,45,1,1\ne,f,7,0,0\n")
    options = ["inspect", str(tmp_path / "t.csv"), "--text", "title", "--text", "body"]
    main(options)
    assert "The labels are the 0/1 columns: billing, crash." in capsys.readouterr().out
    main([*options, "--json"])
    summary = json.loads(capsys.readouterr().out)
    assert (summary["rows"], summary["label_counts"]) == (3, {"billing": 2, "crash": 1})


def test_json_stays_valid_in_an_ascii_terminal(tmp_path):
    (tmp_path / "t.csv").write_text("text,tags\na,café\n", encoding="utf-8")
    printed = shell("tailfold inspect t.csv --labels tags --json", tmp_path, PYTHONIOENCODING="ascii")
    assert json.loads(printed)["label_counts"] == {"café": 1}


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The app froze when I tried to pay", "English"),
        ("退款还没到，包裹也没到", "Chinese"),
        ("Das Paket ist nicht angekommen", "another"),
        (
            "Het pakket is niet aangekomen en dat is jammer want het was een cadeau voor mijn moeder die jarig was",
            "another",
        ),
        ("荷物がまだ届きません", "another"),
        ("Посылка не пришла", "another"),
    ],
)
def test_the_default_encoder_follows_the_language(text, language):
    assert default_encoder([Example("1", {"text": [text]})])[0].startswith(language)


def test_a_large_english_corpus_gets_the_quicker_encoder():
    row = Example("1", {"text": ["this is the text " * 10]})
    assert "mpnet" in default_encoder([row] * 100)[1] and "MiniLM" in default_encoder([row] * 20000)[1]


def test_init_for_pairs_writes_valid_parameters_and_never_overwrites(tmp_path):
    options = ["init", str(tmp_path / "my stories"), "--task", "ecpe", "--train", str(ROOT / "data/stories.jsonl")]
    main(options)
    assert load_params(tmp_path / "my stories/params.yaml").datasets["my_stories"].prepare.task == "ecpe"
    assert shell("git status --porcelain", tmp_path / "my stories") == ""
    with pytest.raises(SystemExit, match="already exists"):
        main(options)
    with pytest.raises(SystemExit, match="no column 'text'"):
        main(["init", str(tmp_path / "other"), "--train", str(ROOT / "data/arguments.csv")])
    assert [path.name for path in tmp_path.iterdir()] == ["my stories"]


@pytest.mark.slow
def test_the_tutorial_from_a_wheel_then_a_colleagues_clone_then_an_upgrade(tmp_path, tiny_encoder):
    installed = tmp_path / "installed"
    shell(f"{sys.executable} -m build --wheel --no-isolation --outdir dist {ROOT}", tmp_path)
    shell(f"pip install --quiet --no-deps --no-index --target {installed} dist/*.whl", tmp_path)

    def run(command, folder=tmp_path):
        return shell(command, folder, PYTHONPATH=str(installed), **GIT_IDENTITY)

    assert str(installed) in run("python -c 'import tailfold; print(tailfold.__file__)'")
    # The starter arguments, in GoEmotions' form: no header, and numbered labels.
    rows = starter_arguments().query("labels != ''")
    names = sorted({label for labels in rows.labels for label in labels.split("|")})
    rows["labels"] = [",".join(str(names.index(label)) for label in labels.split("|")) for labels in rows.labels]
    (tmp_path / "labels.txt").write_text("\n".join(names))
    for name, part in (("train", rows[:80]), ("dev", rows[80:100]), ("test", rows[100:120])):
        part[["premise", "labels", "id"]].to_csv(tmp_path / f"{name}.tsv", sep="\t", header=False, index=False)

    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    script = "\n".join(block for block in blocks if not re.search("pip install|curl|models serve", block))
    output = run(script.replace("tailfold init emotions", f"tailfold init emotions --encoder {tiny_encoder}"))
    project = tmp_path / "emotions"
    assert "src/" not in (project / "dvc.yaml").read_text() and "Verdict" in output
    assert set(yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]) < set(
        yaml.safe_load((project / "dvc.yaml").read_text())["stages"]
    )
    assert len((project / "tagged.csv").read_text().splitlines()) == 21

    colleague = tmp_path / "colleague"
    assert not (colleague / ".tailfold/jobs").exists()
    run("tailfold predict outputs/emotions/model data/test.tsv --output again.jsonl", colleague)
    assert read_lines(colleague / "again.jsonl") == read_lines(project / "outputs/emotions/predictions.jsonl")

    assert "train@emotions" not in run("dvc repro version && dvc status", colleague)
    with (installed / "tailfold/errors.py").open("a") as source:
        source.write("UPGRADED = True\n")
    assert "train@emotions" in run("dvc repro version && dvc status", colleague)
