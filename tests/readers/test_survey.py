import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from tables import customers, ingested, plan_for, write

from calibrant.readers.slicing import part_codes
from calibrant.schemas.errors import InputError


@pytest.fixture(scope="module")
def frame():
    return customers(400)


@pytest.fixture
def plan(tmp_path):
    return lambda table, **options: plan_for(write(table, tmp_path / "table.csv"), **options)


def same(frame):
    return frame


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (same, {"label": "outcom"}, "no column 'outcom' (data.label). Did you mean 'outcome'?"),
        (same, {"data": {"ignore": ["agee"]}}, "data.ignore names the column 'agee'"),
        (same, {"gate": {"slices": ["regoin"]}}, "Did you mean 'region'?"),
        (same, {"gate": {"slices": ["outcome"]}}, "cannot slice on the label"),
        (same, {"gate": {"ranges": {"region": [1]}}}, "not a number"),
        (same, {"data": {"positive": "leftt"}}, "Did you mean 'left'?"),
        (same, {"data": {"time": "region"}}, "data.time needs dates or numbers"),
        (same, {"data": {"group": "member"}}, "too few different values"),
        (same, {"data": {"types": {"region": "boolean"}}}, "Make it a category"),
        (same, {"data": {"types": {"region": "number"}}}, "line 2, column 'region'"),
        (
            same,
            {"gate": {"floors": [{"metric": "nll", "max": 1, "where": {"region": "Nord"}}]}},
            "Did you mean 'region = North'?",
        ),
        (lambda f: f[:30], {}, "30 labelled rows, too few"),
        (lambda f: f.assign(outcome="left"), {}, "only one class, 'left'"),
        (lambda f: f.assign(outcome=None), {}, "empty in every row"),
        (lambda f: f.assign(outcome=[f"n{i}" for i in f.index]), {}, "400 classes in 400 rows"),
        (lambda f: f[["outcome"]].assign(one=1), {}, "no column left"),
        (
            lambda f: f.assign(w=1 - np.arange(400)),
            {"data": {"weight": "w"}},
            "line 4, column 'w': -1",
        ),
        (lambda f: f.assign(w=0), {"data": {"weight": "w"}}, "data.weight is 0 in every row"),
        (lambda f: f.assign(n=[None, *f.index[1:]]), {"data": {"id": "n"}}, "line 2, column 'n'"),
    ],
)
def test_bad_input_names_the_place_and_the_fix(frame, plan, change, options, message):
    with pytest.raises(InputError) as raised:
        plan(change(frame), **options)

    assert message in str(raised.value)


def test_a_missing_file_suggests_its_neighbour(tmp_path, frame):
    write(frame, tmp_path / "train.csv")

    with pytest.raises(InputError, match=r"No file matches .*trian.csv.*Did you mean 'train.csv'"):
        plan_for(tmp_path / "trian.csv")


def test_rows_without_a_label_are_counted(frame, plan):
    made = plan(frame.assign(outcome=frame.outcome.mask(frame.index < 7)))

    assert sum(made.rows.values()) == 393
    assert "Left out 7 rows without a label." in made.notes


def test_a_marker_written_as_a_float_is_no_class(frame, plan):
    made = plan(frame.assign(outcome=frame.index % 3 - 1.0), data={"missing": [-1.0]})

    assert made.signature.classes == ("0", "1")


def test_columns_with_a_role_or_no_variety_are_not_features(frame, plan):
    table = frame.assign(n=frame.index, w=1 + frame.index % 2, empty=None, constant="x")

    made = plan(table, data={"id": "N", "weight": "w", "time": "joined", "ignore": ["AGE"]})

    assert made.table.features == ("spend", "region", "member")
    assert "Left out empty and constant: empty, or the same in every row." in made.notes


@pytest.mark.parametrize(
    ("common", "rare", "named", "expected"),
    [
        ("low", "high", None, "high"),
        ("Yes", "No", None, "Yes"),
        (1.0, 0.0, None, "1"),
        ("low", "high", "LOW", "low"),
        ("yes", "no", "false", "no"),
    ],
)
def test_the_positive_class(frame, plan, common, rare, named, expected):
    table = frame.assign(outcome=np.where(frame.index % 4, common, rare))

    assert plan(table, data={"positive": named}).target.positive == expected


def test_classes_are_in_natural_order_and_owe_nothing_to_evaluation_labels(frame, plan):
    table = frame.assign(outcome=np.array(["10", "2", "1"])[frame.index % 3])
    evaluated = ingested(plan(table)).split == "evaluation"

    changed = plan(table.assign(outcome=table.outcome.mask(evaluated, "99")))

    assert changed.signature.classes == ("1", "2", "10")
    assert changed.target == plan(table).target


def test_slices_of_categories_numbers_and_ignored_columns(frame, plan):
    table = frame.assign(region=frame.region.mask(frame.index < 5), shop=frame.index % 60)
    gate = {"slices": ["region", "spend", "shop", ["member", "age"]], "ranges": {"age": [30, 50]}}

    made = plan(table, gate=gate, data={"ignore": ["region"], "types": {"shop": "category"}})

    slicing = made.slicing
    assert slicing.cut("region").parts == ("North", "South", "Zürich", "(missing)")
    assert slicing.cut("age").parts == ("under 30", "30 to under 50", "50 and over")
    assert len(slicing.all_keys()) == 1 + 4 + 4 + 51 + 2 * 3

    def codes(name):
        return part_codes(slicing.cut(name), pa.array(ingested(made)[name]))

    assert codes("age").tolist() == pd.cut(table.age, [0, 29, 49, 99], labels=False).tolist()
    assert np.bincount(codes("spend")).tolist() == pytest.approx([100] * 4, abs=1)
    assert (codes("region") == 3).sum() == 5
    assert (codes("shop") == 50).sum() == 60


def test_too_many_slices_are_refused(frame, plan):
    table = frame.assign(
        a=[f"a{i % 49}" for i in frame.index], b=[f"b{i % 47}" for i in frame.index]
    )

    with pytest.raises(InputError, match="2,303 slices, and the limit is 2,000"):
        plan(table, gate={"slices": [["a", "b"]]})
