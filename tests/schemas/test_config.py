import json
from pathlib import Path

import config_reference
import pytest

from calibrant.schemas.config_file import load_config, parse_assignment
from calibrant.schemas.errors import InputError
from calibrant.schemas.result import Push

BASE = "name: demo\ndata:\n  path: train.csv\n  label: y\n"


def load(tmp_path, text, *assignments):
    path = tmp_path / "calibrant.yaml"
    path.write_text(text, encoding="utf-8")
    return load_config(path, dict(map(parse_assignment, assignments)))


def test_paths_start_from_the_config(tmp_path):
    config = load(tmp_path, BASE + "gate:\n")

    assert config.data.path == str(tmp_path / "train.csv")
    assert config.output_folder == tmp_path / "runs" / "demo"
    assert load_config(config) == config


def test_names_stay_text_whatever_yaml_would_make_of_them(tmp_path):
    text = (
        BASE + "  positive: no\n  ignore: [007, 1.50, on, 2024-01-01]\ntrain: {learning_rate: 1e-3}"
    )

    config = load(tmp_path, text)

    assert config.data.positive == "no"
    assert config.data.ignore == ("007", "1.50", "on", "2024-01-01")
    assert config.train.learning_rate == 0.001


def test_settings_on_the_command_line(tmp_path):
    config = load(
        tmp_path,
        BASE,
        "data.positive=>50K",
        "gate.slices=[sex, [sex, race]]",
        "data.types.emp.var.rate=category",
        "train.patience=null",
        "train.epochs=3",
    )

    assert config.data.positive == ">50K"
    assert config.gate.slices == (("sex",), ("sex", "race"))
    assert config.data.types == {"emp.var.rate": "category"}
    assert (config.train.patience, config.train.epochs) == (None, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "trian: {epochs: 3}", "unknown key trian. Did you mean 'train'?"),
        (BASE.replace("label", "lable"), "unknown key data.lable. Did you mean 'label'?"),
        (BASE + "gate: {floors: [{metrc: nll}]}", "gate.floors[0].metrc. Did you mean 'metric'?"),
        (BASE + "model: {method: batchensemble}", "Did you mean 'batch_ensemble'?"),
        (BASE + "train: {epochs: many}", "train.epochs is 'many', but it should be a valid int"),
        (BASE + "train: {learning_rate: nan}", "train.learning_rate is 'nan'"),
        (BASE + "gate: {max_calibration_error: 5}", "should be less than 1"),
        (BASE + "gate: {ranges: {age: [50, 30]}}", "gate.ranges.age: cut points must rise"),
        (BASE + "  splits: {evaluation: 0.9}", "leave nothing to train on"),
        (BASE + "  time: t\n  eval_path: e.csv", "Keep one"),
        (BASE + "  label: z", "line 5: not valid YAML (the key 'label' appears twice)"),
        (BASE + "  positive: >50K", "line 5: not valid YAML"),
        (BASE + "output: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (BASE.replace("demo", "../up"), "name is '../up'"),
        ("name: demo", "the key data is missing"),
        ("age,income\n39,low", "is not a config"),
    ],
)
def test_a_wrong_config_gets_one_sentence_with_the_key(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        load(tmp_path, text)

    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_newer_stored_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / Push.FILE).write_text(json.dumps({"format_version": 2}))

    with pytest.raises(InputError, match="Upgrade calibrant"):
        Push.read(tmp_path)


@pytest.mark.parametrize("name", ["config.md", "config.schema.json"])
def test_the_reference_is_generated_from_the_schema(name):
    committed = Path(__file__).parents[2] / "docs" / name

    assert committed.read_text(encoding="utf-8") == config_reference.pages()[name], "Run make docs"
