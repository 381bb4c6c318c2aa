"""The real data sets as numeric matrices, read from the folder that ROOTLASSO_DATA names."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

# name: file, target, columns to drop
SETS = {
    "riboflavin": ("riboflavin.csv.gz", "y", ["sample"]),
    "eyedata": ("eyedata.csv", "y", []),
    "red wine": ("winequality-red.csv", "quality", []),
    "white wine": ("winequality-white.csv", "quality", []),
    "bikes": ("bike_hour.csv.gz", "cnt", ["casual", "registered", "instant", "dteday"]),
    "ames": ("ames.csv.gz", "SalePrice", ["Order", "PID"]),
    "communities": (
        "communities.csv.gz",
        "ViolentCrimesPerPop",
        ["state", "county", "community", "communityname", "fold"],
    ),
    "growth": ("growth.csv", "Outcome", ["intercept"]),
    "prostate": ("prostate.csv", "lpsa", ["train"]),
    "longley": ("longley.csv", "y", []),
    "california": ("california_housing.csv.gz", "median_house_value", []),
}
CODED_CATEGORIES = ["season", "mnth", "hr", "weekday", "weathersit", "MS SubClass"]


def available() -> list[str]:
    return list(SETS) if os.environ.get("ROOTLASSO_DATA") else []


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Categories become dummies, and missing numbers the column's median."""
    file, target, dropped = SETS[name]
    table = pd.read_csv(
        Path(os.environ["ROOTLASSO_DATA"], file),
        sep=";" if "wine" in name else ",",
        keep_default_na=False,
        na_values=["", "?"],
        dtype=dict.fromkeys(CODED_CATEGORIES, str),
    )
    features = pd.get_dummies(table.drop(columns=[target, *dropped]), dtype=float)
    return np.ascontiguousarray(features.fillna(features.median()), float), table[target].to_numpy(float)
