"""The last pass: the per-meter tables of a run."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meterseg.features.days import DayMatrix
from meterseg.features.verdict import LABELLED, OUTLIER
from meterseg.output import Output
from meterseg.segments.confidence import confidence, noise_variance
from meterseg.segments.fleet_peak import FleetPeak, potential_ranks
from meterseg.segments.model import SegmentModel
from meterseg.segments.summary import feature_matrix
from meterseg.tally import fixed, sums_by

LABELS = pa.schema(
    {
        "meter_id": pa.string(),
        "segment": pa.int32(),
        "segment_name": pa.string(),
        "confidence": pa.float64(),
        "status": pa.string(),
        "nearest_segment": pa.int32(),
        "period_start": pa.date32(),
        "period_end": pa.date32(),
        "run_id": pa.string(),
    }
)


@dataclass(frozen=True)
class Labeller:
    model: SegmentModel
    peak: FleetPeak
    potentials: np.ndarray  # the fleet's histogram
    period: tuple[date, date]
    run_id: str

    def usable(self, meters: pa.Table) -> Output:
        """`labels`, `features` and, under fuzzy C-means, `memberships`."""
        clusters, space = self.model.clusters, self.model.space
        points, deviations = space.points(meters), space.deviations(meters)
        nearest, distance = clusters.assign(points)
        outlier = distance > clusters.outlier_distance
        sure = confidence(clusters, points, deviations, nearest)
        ungauged = pc.list_value_length(meters["days"]).to_numpy() == 1  # one day shows no noise
        sure[ungauged] = 0
        ids = np.array([segment.id for segment in self.model.segments], np.int32)
        names = pa.array([segment.name for segment in self.model.segments])
        own = pa.array(nearest, mask=outlier)
        labels = self._labels(
            meter_id=meters["meter_id"],
            segment=pa.array(ids).take(own),
            segment_name=names.take(own),
            confidence=pa.array(sure, mask=outlier | ungauged),
            status=pc.if_else(outlier, OUTLIER, LABELLED),
            nearest_segment=ids[nearest],
        )
        tables = {"labels": labels, "features": self._features(meters)}
        if clusters.method == "fcm":
            tables["memberships"] = pa.table(
                {
                    "meter_id": meters["meter_id"].take(np.arange(len(meters)).repeat(len(ids))),
                    "segment": np.tile(ids, len(meters)),
                    "membership": clusters.memberships(points).ravel(),
                }
            )
        group = np.where(outlier, len(ids), nearest)
        # An outlier counts as if it stood at the fence, or a single one could pass for drift.
        noise = noise_variance(deviations).sum(axis=1)
        squares = np.minimum(distance, min(clusters.outlier_distance, 100)) ** 2
        tally = {
            "rows": len(labels),
            "meters": np.bincount(group, minlength=len(ids) + 1),
            "confidence": sums_by(group, sure, len(ids) + 1),
            "square_distance": int(fixed(squares).sum()),
            "noise": int(fixed(np.minimum(noise, squares)).sum()),
        }
        return Output(tally, tables)

    def everyone(self, quality: pa.Table) -> Output:
        """`quality`, and the `labels` of the meters that were excluded."""
        excluded = quality.filter(pc.not_equal(quality["status"], LABELLED))
        labels = self._labels(meter_id=excluded["meter_id"], status=excluded["status"])
        tables = {"labels": labels, "quality": quality.drop_columns("status")}
        return Output({"rows": len(labels)}, tables)

    def _labels(self, **columns: pa.Array) -> pa.Table:
        rows = len(columns["meter_id"])
        same = dict(zip(LABELS.names[-3:], (*self.period, self.run_id), strict=True))
        arrays = [
            columns[field.name]
            if field.name in columns
            else pa.repeat(pa.scalar(same.get(field.name), field.type), rows)
            for field in LABELS
        ]
        return pa.table(arrays, LABELS.names).cast(LABELS)

    def _features(self, meters: pa.Table) -> pa.Table:
        base_kw = feature_matrix(meters, ["base_kw"])[:, 0]
        in_peak = self.peak.describe(DayMatrix.from_arrow(meters), base_kw)
        unknown = np.isnan(in_peak["potential_kw"])
        in_peak["potential_rank"] = potential_ranks(in_peak["potential_kw"], self.potentials)
        features = pa.Table.from_struct_array(meters["features"])
        for name, values in in_peak.items():
            features = features.append_column(name, pa.array(values, mask=unknown))
        return features.add_column(0, "meter_id", meters["meter_id"])
