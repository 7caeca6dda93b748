"""Do segments predict other weeks, and is `confidence` honest? Fit on odd weeks, test on even."""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.cluster import KMeans

from harness import PUBLIC_DATA, print_table
from meterseg.cleaning.in_process import clean_in_process
from meterseg.clustering.fit import fit_sample
from meterseg.config import load_settings
from meterseg.features.batch import Batch
from meterseg.features.days import DayMatrix
from meterseg.readers.plan import plan_input
from meterseg.segments.confidence import confidence
from meterseg.segments.space import FeatureSpace
from meterseg.segments.summary import USABLE, summarise
from meterseg.storage import Location

SEEDS = range(5)


def summaries(readings: pd.DataFrame) -> pa.Table:
    settings = load_settings({})
    with TemporaryDirectory() as folder:
        readings.to_parquet(path := Path(folder, "readings.parquet"), index=False)
        blocks = clean_in_process(plan_input(Location.of(path), settings.input), settings)
        outputs = [next(summarise(Batch(cleaned, {}), settings, None)) for cleaned in blocks]
    return pa.concat_tables(output.tables[USABLE] for output in outputs).sort_by("hash")


def odd_and_even(readings: pd.DataFrame) -> tuple[pa.Table, pa.Table]:
    """The same meters, row by row."""
    week = (readings["ts"] - readings["ts"].min().normalize()).dt.days // 7
    odd, even = summaries(readings[week % 2 == 0]), summaries(readings[week % 2 == 1])
    both = set(odd["meter_id"].to_pylist()) & set(even["meter_id"].to_pylist())
    return tuple(
        half.filter([meter in both for meter in half["meter_id"].to_pylist()]).combine_chunks()
        for half in (odd, even)
    )


def plain_shapes(meters: pa.Table) -> np.ndarray:
    days = DayMatrix.from_arrow(meters)
    kw = days.means(days.kw)
    return kw / kw.sum(axis=1, keepdims=True)


def explained(before: np.ndarray, after: np.ndarray, labels: np.ndarray) -> float:
    """The share of the variance of `after` that the groups' means of `before` account for."""
    means = pd.DataFrame(before).groupby(labels).transform("mean").to_numpy()
    return 1 - ((after - means) ** 2).sum() / ((after - after.mean(axis=0)) ** 2).sum()


def fitted(odd: pa.Table, sets: str, k: int | None, seed: int = 0):
    values = {"features.sets": sets, "clustering.k": k, "clustering.seed": seed}
    settings = load_settings(values)
    space = FeatureSpace.fit(odd, settings)
    return space, fit_sample(space.points(odd), settings.clustering).model


def prediction(odd: pa.Table, even: pa.Table, k: int) -> dict[str, str]:
    """Under "all homes" an outlier counts with its nearest segment."""
    before, after = plain_shapes(odd), plain_shapes(even)
    rows = []
    for seed in SEEDS:
        labels = {}
        for sets in ("shape", "shape,nmf"):
            space, model = fitted(odd, sets, k, seed)
            labels[sets], distance = model.assign(space.points(odd))
        inside = distance <= model.outlier_distance
        labels["scikit-learn"] = KMeans(k, n_init=10, random_state=seed).fit(before).labels_
        row = {f"{name}, all homes": explained(before, after, own) for name, own in labels.items()}
        for name in ("shape,nmf", "scikit-learn"):
            own = labels[name]
            row[f"{name}, without outliers"] = explained(before[inside], after[inside], own[inside])
        for name in ("shape,nmf", "scikit-learn"):
            row[f"{name}, smallest segment"] = np.bincount(labels[name]).min()
        rows.append(row)
    return pd.DataFrame(rows).mean().map("{:.3g}".format).to_dict()


def keeping(odd: pa.Table, even: pa.Table, k: int | None) -> tuple[int, np.ndarray, np.ndarray]:
    """K, each labelled home's confidence, and whether it keeps its label."""
    space, model = fitted(odd, "shape,nmf", k)
    (before, distance), (after, later) = (model.assign(space.points(half)) for half in (odd, even))
    sure = confidence(model, space.points(odd), space.deviations(odd), before)
    labelled = distance <= model.outlier_distance
    kept = (before == after) & (later <= model.outlier_distance)
    return len(model.centres), sure[labelled], kept[labelled]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["swiss_homes", "cambridge_buildings"])
    for name in parser.parse_args().sets:
        odd, even = odd_and_even(pd.read_parquet(PUBLIC_DATA / name / "readings.parquet"))
        print(f"\n{name}: share of the even weeks' shape variance explained\n")
        scores = {k: prediction(odd, even, k) for k in (4, 5, 8, 12, 20)}
        print_table(["K", *scores[4]], [[k, *own.values()] for k, own in scores.items()])
        print(f"\n{name}: confidence\n")
        rows = []
        for wanted in (None, 5, 8, 12):
            k, sure, kept = keeping(odd, even, wanted)
            shares = [(sure >= 0.9).mean(), kept[sure >= 0.9].mean(), sure.mean(), kept.mean()]
            rows.append([k if wanted else f"{k} (chosen)", *(f"{share:.0%}" for share in shares)])
        print_table(["K", "At 0.9 or more", "Of those, kept", "Mean confidence", "All kept"], rows)


if __name__ == "__main__":
    main()
