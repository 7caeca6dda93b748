"""One pass that adds up, for each cluster, what is said about segments."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.clustering.model import ClusterModel
from meterseg.features.batch import ATTRIBUTES
from meterseg.features.days import DayMatrix, from_lists
from meterseg.features.load import DAY_TYPES, profile_columns
from meterseg.output import Output
from meterseg.segments.attributes import Grouping, attributes_of
from meterseg.segments.fleet_peak import FleetPeak, potential_histogram
from meterseg.segments.space import DAY_COLUMNS, FeatureSpace
from meterseg.segments.summary import PREVIOUS, feature_matrix
from meterseg.tally import Largest, Tally, counts, sums_by

NO_SEGMENT = -1


def groups_of(meters: pa.Table, space: FeatureSpace, clusters: ClusterModel) -> np.ndarray:
    """Each meter's cluster, or K for an outlier."""
    nearest, distance = clusters.assign(space.points(meters))
    return np.where(distance > clusters.outlier_distance, len(clusters.centres), nearest)


def profiles_of(meters: pa.Table, slots: int) -> np.ndarray:
    """kW (meters, day type, slot)."""
    names = [name for day_type in DAY_TYPES for name in profile_columns(day_type, slots)]
    return feature_matrix(meters, names).reshape(len(meters), len(DAY_TYPES), slots)


@dataclass(frozen=True)
class Survey:
    """The arrays in its tally have a row for each cluster, and a last one for the outliers."""

    space: FeatureSpace
    clusters: ClusterModel
    peak: FleetPeak
    groupings: dict[str, Grouping]

    @property
    def columns(self) -> list[str]:
        return [*self.space.columns, *DAY_COLUMNS, "features", "end_uses", ATTRIBUTES, PREVIOUS]

    def __call__(self, meters: pa.Table) -> Output:
        group, count = groups_of(meters, self.space, self.clusters), len(self.clusters.centres) + 1
        days = DayMatrix.from_arrow(meters)
        kwh_per_day, base_kw = feature_matrix(meters, ["kwh_per_day", "base_kw"]).T
        in_peak = self.peak.describe(days, base_kw)
        largest = np.zeros(count)
        np.maximum.at(largest, group, kwh_per_day)
        tally: Tally = {
            "meters": np.bincount(group, minlength=count),
            "kwh_per_day": sums_by(group, kwh_per_day, count),
            "largest_kwh_per_day": Largest(largest),
            "profiles": sums_by(group, profiles_of(meters, days.slots), count),
            **{name: sums_by(group, np.nan_to_num(kw), count) for name, kw in in_peak.items()},
            "potentials": potential_histogram(in_peak["potential_kw"]),
            "attributes": {},
            "end_uses": {},
        }
        for name, column in attributes_of(meters).items():
            width = len(self.groupings[name].names)
            cells = group * width + self.groupings[name].groups(column)
            tally["attributes"][name] = np.bincount(cells, minlength=count * width).reshape(
                count, -1
            )
        if "end_uses" in meters.column_names:
            uses = pa.Table.from_struct_array(meters["end_uses"])
            for use in uses.column_names:
                tally["end_uses"][use] = sums_by(group, from_lists(uses[use]), count)
        if PREVIOUS in meters.column_names:
            before = pc.struct_field(meters[PREVIOUS], "segment").fill_null(NO_SEGMENT).to_numpy()
            tally["origins"] = {
                segment: np.bincount(group[before == segment], minlength=count)
                for segment in counts(before)
            }
        return Output(tally)
