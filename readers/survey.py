"""Reads the user's files ahead of the pipeline, so that bad input stops a run in seconds.

The first pass settles the columns' types. The second parses every cell, and keeps a few numbers
per row from which the split rule, the classes and the slices follow.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from calibrant.readers import splits
from calibrant.readers.columns import check_names, settle_columns
from calibrant.readers.files import digest, find_files, open_source
from calibrant.readers.labels import choose_positive, classes_of, infer_task
from calibrant.readers.profile import Profile, profile
from calibrant.readers.rows import read_rows
from calibrant.readers.scan import Scan
from calibrant.readers.slicing import crosses_of, plan_slicing
from calibrant.readers.source import Source
from calibrant.readers.split_rule import (
    candidate_keys,
    check_splits,
    choose_rule,
    dependent_by,
    split_rows,
)
from calibrant.schemas.card import Signature
from calibrant.schemas.config import Config
from calibrant.schemas.errors import InputError, counted, listing, quoted
from calibrant.schemas.plan import Plan, Target
from calibrant.schemas.sections.data import DataConfig
from calibrant.schemas.table import SPLITS, Column, DataFile, SplitRule, Table, fold

MIN_ROWS = 50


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
    seen = profile(sources, data, data.missing_words())
    if seen.rows == 0:
        raise InputError(f"{data.path} has a header but no rows. Name a file with data.")
    task = config.task or infer_task(seen.columns[fold(data.label)])
    columns = settle_columns(data, seen, sliced)
    label = columns.roles["label"]
    spellings = classes_of(seen.columns[fold(data.label)], label)
    notes += [note for source in sources for note in source.notes]
    notes += [*_absent_features(sources, held_out, columns.features), *columns.notes]

    role, keys = candidate_keys(columns, seen, earlier)
    cut = [column for column in columns.all if fold(column.name) in sliced]
    scan = Scan(columns, keys, cut, spellings)
    for source, spelling, is_held_out in zip(sources, seen.spellings, held_out, strict=True):
        for rows in read_rows(source, spelling, data.missing_words()):
            scan.add(rows, is_held_out)
    if scan.rows < MIN_ROWS:
        raise InputError(
            f"{data.path} has {counted(scan.rows, 'labelled row')}, too few to train, calibrate "
            f"and check a model. It needs at least {MIN_ROWS}, and works better with thousands."
        )

    files = tuple(
        DataFile(path=s.name, sha256=sha, dialect=s.dialect, spelling=spelling, evaluation=held)
        for s, sha, spelling, held in zip(sources, digests, seen.spellings, held_out, strict=True)
    )
    rule = choose_rule(data, files, columns, scan, role, keys, earlier)
    split_of_row = split_rows(rule, scan)
    counts = dict(zip(SPLITS, np.bincount(split_of_row, minlength=4).tolist(), strict=True))
    check_splits(counts, rule, scan.rows)
    classes, prior = _learnable_classes(label, spellings, scan, split_of_row)
    notes += _row_notes(rule, scan, split_of_row, seen, label, spellings, classes)

    weight = columns.roles.get("weight")
    return Plan(
        table=Table(
            files=files,
            columns=columns.all,
            missing=data.missing_words(),
            label=label.name,
            label_spellings=spellings,
            weight=weight and weight.name,
            features=tuple(column.name for column in columns.features),
            split=rule,
        ),
        rows=counts,
        dependent_by=dependent_by(rule, scan),
        missing=dict(+scan.missing),
        signature=Signature(
            task=task,
            features=columns.features,
            missing=data.missing_words(),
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


def _learnable_classes(
    label: Column, spellings: Sequence[str], scan: Scan, split_of_row: np.ndarray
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
    scan: Scan,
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
    if rare := [quoted(spellings[code]) for code in np.flatnonzero(np.bincount(scan["class"]) < 3)]:
        yield (
            f"Only one or two rows have the label {listing(rare)}, which still counts as a class. "
            "If that is a typing mistake or a row of totals, correct or remove it."
        )
    if rule.repeats_together:
        yield (
            "So many rows have equal features that they are spread over the splits. If they are "
            "copies of one another, remove the copies, or the gate sees rows that were trained on."
        )
    elif rule.holdout != "hash":
        hashes, evaluated = scan[rule.key], split_of_row == splits.EVALUATION
        if overlap := int(np.isin(hashes[evaluated], hashes[~evaluated]).sum()):
            same = "feature values" if rule.key_role == "features" else rule.key[0].name
            yield (
                f"Overlap with training: {overlap:,} of {evaluated.sum():,} evaluation rows have "
                f"the same {same} as a row that the model is fitted on."
            )
