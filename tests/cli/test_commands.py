import json

import pytest
from commands import calibrant, python
from tables import customers, write

HEAVY = {"tensorflow", "tfx", "apache_beam", "scipy"}


@pytest.fixture
def folder(tmp_path):
    write(customers().rename(columns={"region": "[red]\x1b[2J"}), tmp_path / "t.csv")
    (tmp_path / "c.yaml").write_text("{name: c, data: {path: t.csv, label: outcome}}")
    return tmp_path


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["init", "t.csv", "--label", "outcome"],
        ["run", "c.yaml", "--set", "train.epoch=1"],
        ["run", "c.yaml", "--set", "data.label=none"],
    ],
)
def test_quick_answers_import_nothing_heavy(folder, arguments):
    start = "from calibrant.cli.main import main; main()"

    done = python("-X", "importtime", "-c", start, *arguments, cwd=folder)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "absent.yaml"], "Cannot read the config absent.yaml"),
        (["run", "t.csv"], "t.csv"),
        (["run", "c.yaml", "--set", "data.path=gone.csv"], "No file matches"),
        (["run", "c.yaml", "--set", "data.label=outcom"], "Did you mean 'outcome'?"),
        (["run", "c.yaml", "--set", "epochs"], "KEY=VALUE"),
        (["run", "c.yaml", "--set", "data.curated_schema=t.csv"], "data.curated_schema"),
        (["run", "c.yaml", "--set", "output=t.csv/out"], "Cannot write to"),
        (["run", "c.yaml", "--set", "output=sales [2024]"], "for a pattern"),
        (["example", "adlut", "here"], "Did you mean 'adult'?"),
        (["predict", "c.yaml", "t.csv", "-o", "o.csv"], "No model has been pushed"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2_and_leaves_nothing(folder, arguments, words):
    done = calibrant(*arguments, cwd=folder)

    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert words in line
    assert {file.name for file in folder.iterdir()} == {"t.csv", "c.yaml"}


def test_json_is_one_object_for_results_and_for_errors(folder):
    arguments = "init", "t.csv", "--label", "outcome", "--json"

    first, second = (json.loads(calibrant(*arguments, cwd=folder).stdout) for _ in range(2))

    assert first["features"]["joined"] == "date"
    assert second["status"] == "error"
    assert "exists already" in second["reasons"][0]


def test_a_columns_name_is_shown_as_text(folder):
    shown = calibrant("init", "t.csv", "--label", "outcome", cwd=folder).stdout

    assert "[red] [2J" in shown
    assert "\x1b" not in shown
