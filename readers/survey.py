"""Reads the user's files ahead of the pipeline, so that bad input stops a run in seconds.

The first pass settles the columns' types. The second parses every cell, and keeps a few numbers
per row from which the split rule, the classes and the slices follow.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from calibrant.readers import splits
from calibrant.readers.cells import as_floats, category_codes, mask
from calibrant.readers.columns import Columns, check_names, settle_columns
from calibrant.readers.files import digest, find_files, open_source
from calibrant.readers.hashing import hash_rows
from calibrant.readers.labels import choose_positive, classes_of, infer_task, labelled
from calibrant.readers.profile import Profile, profile
from calibrant.readers.rows import Rows, read_rows
from calibrant.readers.slicing import crosses_of, plan_slicing
from calibrant.readers.source import Source
from calibrant.schemas.card import Signature
from calibrant.schemas.config import Config, DataConfig
from calibrant.schemas.errors import InputError, counted, listing, quoted
from calibrant.schemas.plan import Plan, Target
from calibrant.schemas.table import SPLITS, Column, DataFile, SplitRule, Table, fold

MIN_ROWS = 50

_Key = tuple[Column, ...]


def survey(config: Config, earlier: SplitRule | None = None) -> Plan:
    """Returns the plan of a run, without its baseline.

    Args:
        config: With absolute paths.
        earlier: The serving model's split rule, whose key is kept wherever it can be.
    """
    data = config.data
    sources, held_out, notes = _open(data)
    sliced = list(dict.fromkeys(name for cross in crosses_of(config.gate) for name in cross))
    check_names(data, sources, sliced)
    if fold(data.label) in sliced:
        raise InputError(
            f"The gate cannot slice on the label {data.label!r}: every model is miscalibrated "
            "on the rows of one class. Remove it from gate.slices."
        )
    digests = [digest(source.name) for source in sources]
    seen = profile(sources, data)
    if seen.rows == 0:
        raise InputError(f"{data.path} has a header but no rows. Name a file with data.")
    task = config.task or infer_task(seen.columns[fold(data.label)])
    columns = settle_columns(data, seen, sliced)
    label = columns.roles["label"]
    spellings = classes_of(seen.columns[fold(data.label)], label)
    notes += [note for source in sources for note in source.notes]
    notes += [*_absent_features(sources, held_out, columns.features), *columns.notes]

    role, keys = _candidate_keys(columns, seen, earlier)
    cut = [column for column in columns.all if fold(column.name) in sliced]
    scan = _Scan(columns, keys, cut, spellings)
    for source, spelling, is_held_out in zip(sources, seen.spellings, held_out, strict=True):
        for rows in read_rows(source, spelling, data.missing):
            scan.add(rows, is_held_out)
    if scan.rows < MIN_ROWS:
        raise InputError(
            f"{data.path} has {counted(scan.rows, 'labelled row')}, too few to train, calibrate "
            f"and check a model. It needs at least {MIN_ROWS}, and works better with thousands."
        )

    rule = _choose_rule(data, columns, scan, role, keys, earlier)
    split_of_row = _split(rule, scan)
    counts = dict(zip(SPLITS, np.bincount(split_of_row, minlength=4).tolist(), strict=True))
    _check_splits(counts, rule, scan.rows)
    classes, prior = _learnable_classes(label, spellings, scan, split_of_row)
    notes += _row_notes(rule, scan, split_of_row, seen, label, spellings, classes)

    weight, group = (columns.roles.get(role) for role in ("weight", "group"))
    files = zip(sources, digests, seen.spellings, held_out, strict=True)
    return Plan(
        table=Table(
            files=tuple(
                DataFile(path=s.name, sha256=sha, dialect=s.dialect, spelling=sp, evaluation=held)
                for s, sha, sp, held in files
            ),
            columns=columns.all,
            missing=data.missing,
            label=label.name,
            label_spellings=spellings,
            weight=weight and weight.name,
            group=group and group.name,
            features=tuple(column.name for column in columns.features),
            split=rule,
        ),
        rows=counts,
        missing=dict(+scan.missing),
        signature=Signature(
            task=task,
            features=columns.features,
            missing=data.missing,
            label=label.name,
            classes=classes,
            weight=weight and weight.name,
        ),
        target=Target(
            task=task,
            classes=classes,
            prior=prior,
            positive=choose_positive(label, classes, prior, data.positive),
        ),
        slicing=plan_slicing(config.gate, {column: scan.values(column) for column in cut}),
        notes=tuple(notes),
    )


def _open(data: DataConfig) -> tuple[list[Source], list[bool], list[str]]:
    paths, notes = find_files(data.path, "data.path")
    held_out: list[str] = []
    if data.eval_path:
        held_out, more_notes = find_files(data.eval_path, "data.eval_path")
        # A folder may hold both, and must not train on its own evaluation file.
        paths = [path for path in paths if path not in held_out]
        notes += more_notes
        if not paths:
            raise InputError("data.path and data.eval_path name the same files. Name others.")
    sources = [open_source(path, data) for path in paths + held_out]
    return sources, [source.name in held_out for source in sources], notes


def _absent_features(
    sources: Sequence[Source], held_out: Sequence[bool], features: Sequence[Column]
) -> Iterator[str]:
    for source, is_held_out in zip(sources, held_out, strict=True):
        absent = [column.name for column in features if not source.find(column.name)]
        if absent and is_held_out:
            source.require(absent[0], "the model reads it")
        if absent:
            yield f"{source.name} has no {listing(absent)}; its rows count as missing there."


def _candidate_keys(
    columns: Columns, seen: Profile, earlier: SplitRule | None
) -> tuple[str, list[_Key]]:
    """Returns the role of the hashed columns, and the keys to try in order."""
    for role in ("group", "id"):
        if role in columns.roles:
            return role, [(Column(name=columns.roles[role].name, type="category"),)]

    def still_readable(column: Column) -> bool:
        today = seen.columns.get(fold(column.name))
        if today is None or today.name == columns.roles["label"].name:
            return False
        is_text = column.type in ("category", "boolean")
        return is_text or not today.tally["quantity"] or today.share(column.type) == 1

    if earlier and earlier.key_role == "features" and all(map(still_readable, earlier.key)):
        return "features", list(dict.fromkeys([earlier.key, columns.features]))
    return "features", [columns.features]


class _Scan:
    """The few values per labelled row that the plan depends on."""

    def __init__(
        self, columns: Columns, keys: list[_Key], cut: list[Column], spellings: Sequence[str]
    ) -> None:
        self._columns, self._keys, self._cut, self._spellings = columns, keys, cut, spellings
        self._parts: dict[object, list[np.ndarray]] = defaultdict(list)
        self._cut_parts: dict[Column, list[pa.Array]] = defaultdict(list)
        self.missing: Counter[str] = Counter()
        self.rows = 0

    def add(self, rows: Rows, held_out: bool) -> None:
        roles = self._columns.roles
        self.missing.update({column.name: rows[column].null_count for column in self._columns.all})
        rows = labelled(rows, roles["label"])
        self.rows += len(rows)
        for role, column in roles.items():
            if rows[column].null_count:
                row = int(np.argmax(mask(rows[column].is_null())))
                rows.fail(row, column.name, f"it is empty, but data.{role} needs a value. Fill it.")
        label = roles["label"]
        parts = {
            "class": category_codes(rows[label], self._spellings, label.type),
            "held_out": np.full(len(rows), held_out),
            "weight": _checked(
                rows, roles.get("weight"), lambda w: w >= 0, "a weight of 0 or more"
            ),
            "time": _checked(rows, roles.get("time"), np.isfinite, "a finite time"),
        }
        for name, values in [*parts.items(), *((key, hash_rows(rows, key)) for key in self._keys)]:
            self._parts[name].append(values)
        for column in self._cut:
            self._cut_parts[column].append(rows[column])

    def __getitem__(self, name: str | _Key) -> np.ndarray:
        return np.concatenate(self._parts[name])

    def values(self, column: Column) -> pa.Array:
        return pa.concat_arrays(self._cut_parts[column])


def _checked(
    rows: Rows, column: Column | None, accept: Callable[[np.ndarray], np.ndarray], need: str
) -> np.ndarray:
    if column is None:
        return np.broadcast_to(1.0, len(rows))
    values = as_floats(rows[column])
    if (faulty := ~(accept(values) & np.isfinite(values))).any():
        row = int(np.argmax(faulty))
        rows.fail(row, column.name, f"{values[row]:g} is not {need}. Correct it.")
    return values


def _choose_rule(
    data: DataConfig,
    columns: Columns,
    scan: _Scan,
    role: str,
    keys: list[_Key],
    earlier: SplitRule | None,
) -> SplitRule:
    def is_skewed(key: _Key) -> bool:
        return role == "features" and splits.has_few_distinct_rows(scan[key][~scan["held_out"]])

    key, number_repeats = (
        keys[0],
        bool(earlier and earlier.key == keys[0] and earlier.number_repeats),
    )
    if not number_repeats and is_skewed(key):
        key, number_repeats = keys[-1], is_skewed(keys[-1])
    time = columns.roles.get("time")
    return SplitRule.model_validate(
        {
            "key": key,
            "key_role": role,
            "number_repeats": number_repeats,
            "shares": data.splits,
            "holdout": "time" if time else "files" if data.eval_path else "hash",
            "time": time,
            "newest_from": time and _newest_from(scan["time"], data.splits.evaluation, time.name),
        }
    )


def _newest_from(times: np.ndarray, share: float, name: str) -> float:
    """Rows of one time stay together, so this picks the time that comes nearest to the share."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) == 1:
        raise InputError(f"All rows have the same {name!r}, so none is newest. Remove data.time.")
    from_here = np.cumsum(counts[::-1])[::-1] / len(times)
    return float(distinct[1 + np.argmin(np.abs(from_here[1:] - share))])


def _split(rule: SplitRule, scan: _Scan) -> np.ndarray:
    hashes = splits.RepeatNumberer()(scan[rule.key]) if rule.number_repeats else scan[rule.key]
    is_newest = rule.newest_from is not None and scan["time"] >= rule.newest_from
    return splits.assign(rule, hashes, scan["held_out"] | is_newest)


def _check_splits(counts: dict[str, int], rule: SplitRule, rows: int) -> None:
    for split, count in counts.items():
        if count:
            continue
        if split == "evaluation" and rule.holdout == "files":
            raise InputError("data.eval_path has no labelled rows. Name a file that has.")
        cause = f"{counted(rows, 'row')} are too few"
        if rule.key_role != "features":
            cause = f"{rule.key[0].name!r} (data.{rule.key_role}) has too few different values"
        raise InputError(
            f"The {split} split is empty, because {cause}. Add data, or raise its share in "
            "data.splits."
        )


def _learnable_classes(
    label: Column, spellings: Sequence[str], scan: _Scan, split_of_row: np.ndarray
) -> tuple[tuple[str, ...], tuple[float, ...]]:
    """Returns the classes and their prior. Evaluation labels have no say in either."""
    codes, weights = scan["class"], scan["weight"]
    for index, split in enumerate(SPLITS):
        if not weights[split_of_row == index].any():
            raise InputError(f"data.weight is 0 in every row of the {split} split. Correct it.")
    known = np.unique(codes[split_of_row != splits.EVALUATION])
    train = split_of_row == splits.TRAIN
    mass = np.bincount(codes[train], weights[train], minlength=len(spellings))
    if np.count_nonzero(mass) < 2:
        raise InputError(
            f"The training split has only one class of {label.name!r}, "
            f"{spellings[int(mass.argmax())]!r}. Add more rows of the others."
        )
    prior = mass[known] / mass.sum()
    return tuple(spellings[code] for code in known), tuple(prior.tolist())


def _row_notes(
    rule: SplitRule,
    scan: _Scan,
    split_of_row: np.ndarray,
    seen: Profile,
    label: Column,
    spellings: Sequence[str],
    classes: Sequence[str],
) -> Iterator[str]:
    if unlabelled := scan.missing[label.name]:
        yield f"Left out {counted(unlabelled, 'row')} without a label."
    if gaps := [f"{name} ({n:,})" for name, n in (+scan.missing).items() if name != label.name]:
        yield f"Values are missing in {listing(gaps)}."
    for group in seen.columns[fold(label.name)].spellings(label.type).values():
        if len(group) > 1:
            yield f"The labels {listing(map(quoted, group))} are read as one class."
    if unseen := [quoted(name) for name in spellings if name not in classes]:
        yield f"Only evaluation rows have the label {listing(unseen)}, so the model must miss them."
    if rule.number_repeats:
        yield "Few rows are distinct, so equal rows are spread over the splits in file order."
    elif rule.holdout != "hash":
        hashes, evaluated = scan[rule.key], split_of_row == splits.EVALUATION
        if overlap := int(np.isin(hashes[evaluated], hashes[~evaluated]).sum()):
            same = "feature values" if rule.key_role == "features" else rule.key[0].name
            yield (
                f"Overlap with training: {overlap:,} of {counted(int(evaluated.sum()), 'evaluation row')} "
                f"have the same {same} as a row that the model is fitted on."
            )
