"""Synthetic tables with known probabilities, and short ways to read them."""

import numpy as np
import pandas as pd
from scipy import special

from calibrant.readers import ingest
from calibrant.readers.survey import survey
from calibrant.schemas.config_file import load_config
from calibrant.schemas.table import SPLITS


def customers(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "spend": rng.lognormal(6, 1, rows).round(2),
            "age": rng.integers(18, 80, rows),
            "region": rng.choice(["North", "South", "Zürich"], rows),
            "member": rng.choice(["yes", "no"], rows),
            "joined": (
                pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D")
            ).strftime("%Y-%m-%d"),
        }
    )
    logit = 1.5 * (np.log(frame.spend) - 6) + 1.2 * (frame.member == "yes") - 1.2
    return frame.assign(outcome=np.where(rng.random(rows) < special.expit(logit), "left", "stayed"))


def config_for(path, label="outcome", **sections):
    data = {"path": path, "label": label, **sections.pop("data", {})}
    return load_config({"name": "test", "data": data, **sections})


def plan_for(path, earlier=None, **sections):
    return survey(config_for(path, **sections), earlier)


def ingested(plan):
    """Returns the parsed rows of all files, with each one's `split` and `order`."""
    frames, earlier = [], None
    for file in plan.table.files:
        for rows in ingest.read_file(plan.table, file, earlier):
            splits = np.array(SPLITS)[rows.splits]
            frames.append(rows.batch.to_pandas().assign(split=splits, order=rows.order))
        counts = ingest.count_keys(plan.table, file)
        earlier = counts + earlier if earlier else counts
    return pd.concat(frames, ignore_index=True)


def write(frame, path, **options):
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        frame.to_csv(path, index=False, **options)
    return path
