"""Reads raw cells within a TensorFlow graph, as `calibrant.readers` does outside it."""

from collections.abc import Sequence

import tensorflow as tf

from calibrant.schemas.table import (
    FALSE_WORDS,
    NEVER_A_QUANTITY,
    TRUE_WORDS,
    WHOLE_NUMBER,
    fold,
    missing_numbers,
)

_ISO_DATE = (
    r"(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
    r"(?:[t ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?"
    r" ?(?:z|(?:\+|(-))(\d\d):?(\d\d)?)?)?"
)


def clean(text: tf.Tensor, missing: Sequence[str]) -> tf.Tensor:
    """Trims and lowers text, and turns a word for a missing value into the empty string."""
    text = tf.strings.lower(tf.strings.regex_replace(text, r"^[\s\pZ]+|[\s\pZ]+$", ""), "utf-8")
    text = tf.strings.regex_replace(text, WHOLE_NUMBER, r"\1")
    return tf.where(_is_one_of(text, missing), "", text)


def clean_numbers(values: tf.Tensor, missing: Sequence[str]) -> tf.Tensor:
    """Turns a marker for a missing value, such as -999, into NaN."""
    for marker in missing_numbers(missing):
        values = tf.where(values == marker, float("nan"), values)
    return values


def unify_booleans(cleaned: tf.Tensor) -> tf.Tensor:
    for words in (TRUE_WORDS, FALSE_WORDS):
        cleaned = tf.where(_is_one_of(cleaned, words), words[0], cleaned)
    return cleaned


def clean_dates(text: tf.Tensor, missing: Sequence[str]) -> tf.Tensor:
    return clean(text, (*missing, *NEVER_A_QUANTITY))


def date_parts(cleaned: tf.Tensor) -> dict[str, tf.Tensor]:
    """Reads ISO 8601 dates, in UTC. Every part of anything else is NaN.

    Returns:
        `days` since 1970 with their fraction, `day_of_year` and `weekday` (Monday), both from
        0, and `hour` with its fraction.
    """
    valid = tf.strings.regex_full_match(cleaned, _ISO_DATE)
    text = tf.where(valid, cleaned, "1970-01-01")

    def group(rewrite: str) -> tf.Tensor:
        digits = tf.strings.regex_replace(text, f"^{_ISO_DATE}$", rewrite)
        return tf.strings.to_number(digits, tf.int64)

    year, month, day, hour, minute, second = (group(rf"0\{index}") for index in range(1, 7))
    valid &= _days(year, month, day) < _days(year, month + 1, 1)
    offset = group(r"\70\8") * 60 + group(r"\70\9")
    seconds = (_days(year, month, day) * 1440 + hour * 60 + minute - offset) * 60 + second
    days = seconds // 86400
    # An offset can carry a moment into the year before or after.
    year += tf.cast(days >= _days(year + 1, 1, 1), tf.int64)
    year -= tf.cast(days < _days(year, 1, 1), tf.int64)
    parts = {
        "days": seconds / 86400,
        "day_of_year": days - _days(year, 1, 1),
        "weekday": (days + 3) % 7,
        "hour": seconds % 86400 / 3600,
    }
    return {
        name: tf.where(valid, tf.cast(part, tf.float32), float("nan"))
        for name, part in parts.items()
    }


def _days(year: tf.Tensor, month: tf.Tensor | int, day: tf.Tensor | int) -> tf.Tensor:
    """Counts days from 1970, in years that begin in March so that leap days come last."""
    months = year * 12 + month - 3
    year, month = months // 12, months % 12
    leap_days = year // 4 - year // 100 + year // 400
    return year * 365 + leap_days + (153 * month + 2) // 5 + day - 719469


def _is_one_of(text: tf.Tensor, words: Sequence[str]) -> tf.Tensor:
    return tf.reduce_any(
        text[..., tf.newaxis] == tf.constant(list(map(fold, words)), tf.string), -1
    )
