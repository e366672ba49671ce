"""Hashes of parsed values. Stored models rely on them: they must never change."""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from calibrant.readers.cells import as_floats, category_keys
from calibrant.readers.pictures import digest_of
from calibrant.readers.rows import Rows
from calibrant.schemas.table import Column, fold


def mix(bits: np.ndarray) -> np.ndarray:
    """Scrambles 64-bit integers one to one, with the finaliser of SplitMix64."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def hash_texts(texts: pa.Array) -> np.ndarray:
    encoded = texts.fill_null("").dictionary_encode()
    digests = b"".join(
        hashlib.blake2b(text.encode(), digest_size=8).digest()
        for text in encoded.dictionary.to_pylist()
    )
    return np.frombuffer(digests, "<u8")[encoded.indices.to_numpy()]


def _hash_images(images: pa.Array) -> np.ndarray:
    """Takes pictures from the readers, or their files from records."""
    if pa.types.is_struct(images.type):
        return images.field("digest").to_numpy()
    return np.array([digest_of(content) for content in images.to_pylist()], np.uint64)


def hash_rows(rows: Rows, columns: Iterable[Column]) -> np.ndarray:
    return hash_columns({column: rows[column] for column in columns})


def hash_columns(columns: Mapping[Column, pa.Array]) -> np.ndarray:
    """Returns one uint64 per row, whatever the order of the columns or the spelling of cells."""
    total = np.zeros(1, np.uint64)
    for column, parsed in columns.items():
        if column.type in ("number", "date"):
            values = as_floats(parsed) + 0.0  # Adding zero turns -0.0 into 0.0.
            bits = np.where(np.isnan(values), np.uint64(1), values.view(np.uint64))
        elif column.type == "image":
            bits = _hash_images(parsed)
        else:
            bits = hash_texts(category_keys(parsed, column.type))
        total = total + mix(bits ^ hash_texts(pa.array([fold(column.name)])))
    return mix(total)
