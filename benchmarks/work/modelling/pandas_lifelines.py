"""Features in pandas, a Cox model in lifelines, and scikit-learn's folds on every core."""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lifelines import CoxPHFitter
from sklearn.model_selection import StratifiedKFold

data, out = sys.argv[1:]
patients = pd.read_parquet(f"{data}/patients.parquet").set_index("id").apply(pd.to_datetime)
events = pd.read_parquet(f"{data}/diagnoses.parquet")
events["code"] = events["code"].astype("category")
events["day"] = (pd.to_datetime(events.pop("date")) - events["id"].map(patients["entered"])).dt.days
codes = events["code"].cat.categories


def coded(letter: str, low: int, high: int) -> pd.DataFrame:
    stems = [f"{letter.upper()}{number}" for number in range(low, high + 1)]
    return events[events["code"].isin(codes[codes.str[:3].isin(stems)])]


def fitted(rows: pd.DataFrame) -> CoxPHFitter:
    return CoxPHFitter().fit(rows, "time", "event")


def concordance(train: pd.DataFrame, test: pd.DataFrame) -> float:
    return fitted(train).score(test, "concordance_index")


table = pd.DataFrame(index=patients.index)
for letter in "abcde":
    table[f"ever_{letter}"] = table.index.isin(coded(letter, 10, 14).query("day <= 0")["id"])
    counts = coded(letter, 20, 39).query("-365 < day <= 0").groupby("id").size()
    table[f"year_{letter}"] = counts.reindex(table.index, fill_value=0)

stroke = coded("i", 60, 64).groupby("id")["day"].min().reindex(table.index)
followed = (
    patients["died"].fillna(pd.Timestamp.max).clip(upper=pd.Timestamp("2023-12-31")) - patients["entered"]
).dt.days
table["time"] = np.fmin(stroke, followed)
table["event"] = table["time"] == stroke
table = table[~(stroke <= 0)]

folds = StratifiedKFold(10, shuffle=True, random_state=1).split(table, table["event"])
scores = Parallel(n_jobs=-1)(delayed(concordance)(table.iloc[train], table.iloc[test]) for train, test in folds)
figures = pd.concat([fitted(table).params_, pd.Series({"harrell_c": pd.Series(scores).mean()})])
figures.rename("value").to_csv(f"{out}/figures.csv", index_label="name")
