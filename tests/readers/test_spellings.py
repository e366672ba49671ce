"""A file as people really save it gives the same rows as a clean one, or a clear message."""

import gzip
import unicodedata

import pandas as pd
import pytest
from tables import customers, ingested, plan_for, write

from calibrant.schemas.errors import InputError


@pytest.fixture(scope="module")
def frame():
    frame = customers(200)
    return frame.assign(spend=frame.spend.mask(frame.index % 9 == 0))


def as_csv(frame, **options):
    return frame.to_csv(index=False, **options)


def with_dates(frame, form):
    return frame.assign(joined=pd.to_datetime(frame.joined).dt.strftime(form))


def with_spend(frame, form):
    return frame.assign(spend=frame.spend.map(form, na_action="ignore"))


FORMS = {
    "semicolons_and_decimal_commas": lambda f: as_csv(f, sep=";", decimal=","),
    "tabs": lambda f: as_csv(f, sep="\t"),
    "all_quoted": lambda f: as_csv(f, quoting=1),
    "crlf": lambda f: as_csv(f).replace("\n", "\r\n"),
    "cr": lambda f: as_csv(f).replace("\n", "\r"),
    "byte_order_mark": lambda f: as_csv(f).encode("utf-8-sig"),
    "utf_16": lambda f: as_csv(f, sep="\t").encode("utf-16"),
    "windows_1252": lambda f: as_csv(f).encode("cp1252"),
    "decomposed_accents": lambda f: unicodedata.normalize("NFD", as_csv(f)),
    "title": lambda f: "Customers, as of March\n\n" + as_csv(f),
    "padded_title": lambda f: "Customers,,,,,\nExported,today,,,,\n,,,,,\n" + as_csv(f),
    "separator_hint": lambda f: "sep=;\n" + as_csv(f, sep=";"),
    "empty_rows": lambda f: as_csv(f).replace("stayed\n", "stayed\n\n,,,,,\n  \n"),
    "trailing_separators": lambda f: as_csv(f).replace("\n", ",,\n"),
    "trailing_separators_in_rows": lambda f: as_csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "spaces": lambda f: as_csv(f).replace(",", " , "),
    "quotes_after_spaces": lambda f: as_csv(f, quoting=1).replace('","', '", "'),
    "no_last_newline": lambda f: as_csv(f).rstrip(),
    "upper_case_header": lambda f: as_csv(f.rename(columns=str.upper)),
    "words_for_missing": lambda f: as_csv(f, na_rep="n/a"),
    "python_none": lambda f: as_csv(f, na_rep="None"),
    "thousands": lambda f: as_csv(with_spend(f, "{:,.2f}".format)),
    "currency": lambda f: as_csv(with_spend(f, "${:,.2f}".format)),
    "german_thousands": lambda f: as_csv(
        with_spend(f, lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,"))), sep=";"
    ),
    "whole_numbers_as_floats": lambda f: as_csv(f.assign(age=f.age.astype(float))),
    "day_first": lambda f: as_csv(with_dates(f, "%d.%m.%Y")),
    "month_first": lambda f: as_csv(with_dates(f, "%-m/%-d/%y")),
    "month_names": lambda f: as_csv(with_dates(f, "%b %d, %Y")),
    "offset": lambda f: as_csv(with_dates(f, "%Y-%m-%d 05:30:00.250+05:30")),
    "short_offset": lambda f: as_csv(with_dates(f, "%Y-%m-%dT01:00+0100")),
    "midnight": lambda f: as_csv(with_dates(f, "%Y-%m-%dT00:00:00Z")),
}


def read(path):
    return ingested(plan_for(path)).rename(columns=str.lower)


@pytest.mark.parametrize("form", FORMS)
def test_a_form_gives_the_same_values_and_splits(tmp_path, frame, form):
    content = FORMS[form](frame)
    path = tmp_path / "saved.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())

    pd.testing.assert_frame_equal(read(path), read(write(frame, tmp_path / "clean.csv")))


def test_the_clean_file_is_read_as_it_was_written(tmp_path, frame):
    plan = plan_for(write(frame, tmp_path / "clean.csv"))

    types = [column.type for column in plan.table.columns]
    assert types == ["number", "number", "category", "boolean", "date", "category"]
    expected = frame.assign(joined=pd.to_datetime(frame.joined))
    pd.testing.assert_frame_equal(ingested(plan)[list(frame)], expected, check_dtype=False)
    assert plan.missing == {"spend": frame.spend.isna().sum()}


def test_parquet_gzip_folders_and_globs_give_the_same_rows(tmp_path, frame):
    clean = read(write(frame, tmp_path / "clean.csv"))
    folder = tmp_path / "parts [1]"
    folder.mkdir()
    typed = frame.assign(
        joined=pd.to_datetime(frame.joined), region=frame.region.astype("category")
    )
    write(typed[:80], folder / "a.parquet")
    reordered = frame[80:][list(reversed(frame.columns))]
    (folder / "b.CSV.gz").write_bytes(gzip.compress(as_csv(reordered, sep=";").encode()))
    (folder / ".DS_Store").write_bytes(b"\0")

    pd.testing.assert_frame_equal(read(folder), clean)
    pd.testing.assert_frame_equal(read(folder / "[ab].*"), clean)


def test_letter_case_of_categories_booleans_and_labels_does_not_move_rows(tmp_path, frame):
    odd = frame.index % 3 == 0
    shouted = frame.assign(
        region=frame.region.mask(odd, frame.region.str.upper()),
        member=frame.member.mask(odd, frame.member.map({"yes": "TRUE", "no": "False"})),
        outcome=frame.outcome.mask(odd, frame.outcome.str.title()),
    )

    rows = read(write(shouted, tmp_path / "shouted.csv"))

    same = ["outcome", "split", "order"]
    pd.testing.assert_frame_equal(rows[same], read(write(frame, tmp_path / "clean.csv"))[same])


def test_a_column_has_one_type_over_all_files(tmp_path, frame):
    write(frame[:100].assign(size=1, code=7), tmp_path / "a.csv")
    write(frame[100:].assign(size=1.5, code="B"), tmp_path / "b.csv")

    rows = read(tmp_path)

    assert set(rows["size"]) == {1.0, 1.5}
    assert set(rows["code"]) == {"7", "B"}


def test_one_padded_number_does_not_make_a_code(tmp_path, frame):
    table = frame.assign(age=["09", *frame.age[1:]])

    assert read(write(table, tmp_path / "padded.csv")).age[0] == 9


def test_letters_that_only_look_like_truth_values_stay_apart(tmp_path, frame):
    plan = plan_for(write(frame.assign(answer=list("TFNF") * 50), tmp_path / "letters.csv"))

    assert plan.table.require("answer").type == "category"


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_markers_of_missing_values_add_to_the_usual_ones(tmp_path, frame, name):
    table = frame.assign(age=[-999.0, *frame.age[1:]], region=["NA", "null", "unk", "EU"] * 50)

    plan = plan_for(
        write(table, tmp_path / name), data={"missing": [-999, "unk"], "not_missing": "na"}
    )

    assert (plan.missing["age"], plan.missing["region"]) == (1, 100)


def test_a_decimal_comma_does_not_apply_to_stored_numbers(tmp_path, frame):
    path = write(frame.assign(rate=4.125 + frame.index % 2), tmp_path / "t.parquet")

    rows = ingested(plan_for(path, data={"decimal": "comma"}))

    assert (rows.rate[0], rows.spend[1]) == (4.125, frame.spend[1])


def test_an_unnamed_last_column_and_a_link_are_read(tmp_path, frame):
    write(frame.assign(**{"": frame.index % 3}), tmp_path / "blob.gz")
    (tmp_path / "blob.gz").rename(tmp_path / "blob")
    (tmp_path / "link.csv.gz").symlink_to(tmp_path / "blob")

    assert read(tmp_path / "link.csv.gz").column_7.tolist() == (frame.index % 3).tolist()


def test_stray_quotes_in_any_column_do_not_swallow_rows(tmp_path, frame):
    region = frame.region.mask(frame.index == 20, '"great').mask(frame.index == 90, '"bad')
    path = write(frame.assign(region=region), tmp_path / "t.tsv", sep="\t", quoting=3)

    with pytest.raises(InputError, match="the row after line 21 has a quote"):
        plan_for(path)


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda f: f.assign(outcome=[*f.outcome[1:], "Total"]), "have the label 'Total'"),
        (lambda f: with_dates(f, "%m/%d/%y"), "two digits is taken to lie from 1969 to 2068"),
        (lambda f: f.assign(zip=[f"{i % 7:05}" for i in f.index]), "zip is read as a category"),
    ],
)
def test_a_reading_that_may_surprise_is_reported(tmp_path, frame, change, note):
    assert any(note in each for each in plan_for(write(change(frame), tmp_path / "t.csv")).notes)
    assert (
        plan_for(write(with_dates(frame.dropna(), "%d.%m.%Y %H:%M"), tmp_path / "t.csv")).notes
        == ()
    )


def test_a_column_that_lives_only_in_folder_names_is_reported(tmp_path, frame):
    frame.to_parquet(tmp_path / "set", partition_cols=["member"], index=False)

    assert "folders are named by member" in plan_for(tmp_path / "set").notes[0]


def test_digits_that_are_codes_stay_text(tmp_path, frame):
    coded = frame.assign(zip=[f"{i % 7:05}" for i in frame.index], card=2**60 + frame.index)

    rows = read(write(coded, tmp_path / "coded.csv"))

    assert rows.zip.tolist() == coded.zip.tolist()
    assert rows.card.tolist() == coded.card.astype(str).tolist()


def test_quoted_separators_and_newlines_are_one_cell(tmp_path, frame):
    texts = frame.assign(note=[f'a, "b"\nline {i % 3}' for i in frame.index])

    assert read(write(texts, tmp_path / "texts.csv")).note.tolist() == texts.note.tolist()


def with_line(frame, number, line):
    lines = as_csv(frame).splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]]) + "\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1.5,40,North", "line 150 has 3 cells, but the header on line 1 names 6 columns"),
        ("1.5,40,North,no,2021-01-01,left,more", "line 150 has 7 cells"),
        ('1.5,40,North,no,2021-01-01,"left', "the row after line 149 has a quote"),
        ("1.5,forty,North,no,2021-01-01,left", "line 150, column 'age': 'forty' is not a number"),
        ("1.5,40,North,no,2021-02-30,left", "line 150, column 'joined': '2021-02-30' is no real"),
        ("1.5,40,North,no,soon,left", "line 150, column 'joined': 'soon' is not a date"),
    ],
)
def test_a_bad_line_is_named(tmp_path, frame, line, message):
    path = tmp_path / "bad.csv"
    path.write_text(with_line(frame, 150, line), encoding="utf-8")

    with pytest.raises(InputError) as raised:
        plan_for(path)

    assert message in str(raised.value)
    assert "bad.csv" in str(raised.value)


def test_a_short_first_row_is_not_taken_for_a_title(tmp_path, frame):
    path = tmp_path / "bad.csv"
    path.write_text(with_line(frame, 2, "1.5,40"), encoding="utf-8")

    with pytest.raises(InputError, match="line 2 has 2 cells"):
        plan_for(path)


def test_lines_are_counted_past_titles_and_quoted_newlines(tmp_path, frame):
    texts = frame.assign(
        note="two\nlines", age=frame.age.astype(object).mask(frame.index == 3, "?!")
    )
    path = tmp_path / "bad.csv"
    path.write_text("Title\n\n" + as_csv(texts), encoding="utf-8")

    with pytest.raises(InputError, match="line 10, column 'age'"):
        plan_for(path)


@pytest.mark.parametrize(
    ("cell", "key", "value", "expected"),
    [
        ("1,234", "decimal", "point", 1234),
        ("1,234", "decimal", "comma", 1.234),
        ("01/02/2024", "date_order", "day_first", pd.Timestamp("2024-02-01")),
        ("01/02/2024", "date_order", "month_first", pd.Timestamp("2024-01-02")),
        ("21-03-08", "date_order", "year_first", pd.Timestamp("2021-03-08")),
        ("21-03-70", "date_order", "day_first", pd.Timestamp("1970-03-21")),
    ],
)
def test_what_reads_both_ways_asks_for_its_key(tmp_path, frame, cell, key, value, expected):
    table = frame[["age", "outcome"]].assign(cell=[cell, None] * 100)
    path = write(table, tmp_path / "either.csv")

    with pytest.raises(InputError, match=f"line 2, column 'cell'.*data.{key}"):
        plan_for(path)
    assert ingested(plan_for(path, data={key: value})).cell[0] == expected
    assert ingested(plan_for(path, data={"ignore": "cell"})).cell[0] == cell


def test_dates_in_both_orders_are_refused(tmp_path, frame):
    table = frame.assign(joined=["25/01/2024"] * 199 + ["01/25/2024"])

    with pytest.raises(InputError, match=r"line 201, column 'joined'.*when read day_first"):
        plan_for(write(table, tmp_path / "mixed.csv"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", b"", "is empty"),
        ("header.csv", b"a,outcome\n", "no rows"),
        ("twice.csv", b"a,A,outcome\n1,2,x\n", "more than one column named 'a'"),
        ("binary.csv", bytes(range(256)) * 8, "not text"),
        ("cut.parquet", b"PAR1 and no more", "as Parquet"),
        ("cut.csv.gz", gzip.compress(b"a,outcome\n" + b"1,x\n" * 9999)[:-20], "as CSV"),
        ("book.xlsx", b"PK", "not CSV or Parquet"),
    ],
    ids=lambda value: "content" if isinstance(value, bytes) else None,  # gzip's holds the time.
)
def test_a_file_that_is_no_table_says_so(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=message):
        plan_for(tmp_path / name)
