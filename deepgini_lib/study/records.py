"""The study's results on disk: one JSON record for each subject, seed and question.

A record holds its format version, what it was computed with, and its tables as lines of CSV.
"""

import io
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from deepgini_lib import storage

FORMAT = 1
SHIPPED = storage.EMBEDDED / "results"

# Each table, and the question whose records hold it.
TABLES = {
    "cards": "card",
    "attacks": "rq1",
    "rq1": "rq1",
    "curves": "rq1",
    "ablation": "rq1",
    "rq2": "rq2",
    "growth": "rq2",
    "rq3": "rq3",
    "protocols": "protocols",
}


def results_folder(folder: str | Path | None = None) -> Path:
    """Return `folder`, or else the one that ``DEEPGINI_RESULTS`` names, or else the shipped one."""
    return Path(folder or os.environ.get("DEEPGINI_RESULTS") or SHIPPED).expanduser()


def load_results(table: str, folder: str | Path | None = None) -> pd.DataFrame:
    """Return one of the study's tidy tables, or "paper" for the figures that the paper gives.

    The tables are "rq1", "rq2", "rq3", "cards", "attacks", "curves", "ablation", "growth" and
    "protocols". They are the ones shipped with the library, unless `folder` or the environment
    variable ``DEEPGINI_RESULTS`` names the output of your own ``deepgini study``.

    >>> list(load_results("rq1").columns[:6])
    ['dataset', 'model', 'seed', 'pool', 'method', 'apfd']
    """
    if table == "paper":
        return pd.read_csv(storage.EMBEDDED / "paper.csv")
    if table not in TABLES:
        raise ValueError(f"Unknown table {table!r}; choose from {[*TABLES, 'paper']}.")
    question, home = TABLES[table], results_folder(folder)
    parts = [
        pd.read_csv(io.StringIO("\n".join(read_record(path)["tables"][table])))
        for path in sorted(home.glob(f"*/{question}.json"))
    ]
    if not parts:
        raise ValueError(f"{home} holds no {table!r} results. `deepgini study` writes them.")
    return pd.concat(parts, ignore_index=True)


def load_outputs(
    dataset: str, model: str, folder: str | Path | None = None
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return a recorded model's outputs on the original tests, and which of them are mistakes.

    >>> outputs, wrong = load_outputs("mnist", "lenet5")
    >>> outputs.shape, wrong.shape
    ((10000, 10), (10000,))
    """
    path = results_folder(folder) / f"{dataset}-{model}-seed0" / "outputs.npz"
    arrays = storage.load_if_intact(path)
    if arrays is None:
        raise ValueError(f"No outputs are recorded for {(dataset, model)}: cannot read {path}.")
    return arrays["outputs"], arrays["wrong"]


def read_record(path: Path) -> dict[str, Any]:
    """Return one record: `format`, `settings`, `versions`, `hardware`, `tables` and so on."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        version = record["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path} is damaged ({error}). Run `deepgini study` again to rewrite it."
        ) from error
    if version != FORMAT:
        raise ValueError(f"{path} has format {version}; this library reads {FORMAT}. Upgrade it.")
    return record


def write_record(path: Path, about: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
    """Store `tables`, with `about` to say how they were made, atomically."""
    lines = {
        name: table.to_csv(index=False, float_format="%.6g").splitlines()
        for name, table in tables.items()
    }
    text = json.dumps({"format": FORMAT, **about, "tables": lines}, indent=1)
    with storage.atomic(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")
