"""A block of circuits to the rows of the `appliances` and `circuits` tables."""

import numpy as np
import pyarrow as pa

from meterseg.appliances.circuits import UNKNOWN
from meterseg.appliances.model import IDLE, UNFAMILIAR, ApplianceModel
from meterseg.block import MeterBlock, count_in, owners
from meterseg.features.days import valid_days
from meterseg.output import Output
from meterseg.tally import Tally, counts

INCOMPLETE, TOO_COARSE = -3, -4
STATUSES = {
    IDLE: "idle",
    UNFAMILIAR: "unfamiliar",
    INCOMPLETE: "incomplete",
    TOO_COARSE: "too_coarse",
}
_RECOGNISED = "recognised"


def classify_block(model: ApplianceModel, block: MeterBlock, neighbour_days: int) -> Output:
    """The tally counts days and circuits by kind: an index into the types, or one of STATUSES."""
    meter = owners(block.day_offsets)
    # Spreading an hour over its quarters would turn a kettle into a steady load.
    fine = block.interval_minutes <= model.slot_minutes
    days = valid_days(block, block.import_kwh, model.slot_minutes)
    usable = fine & (days.day_counts > 0)
    daily, overall = model.classify(days.of_meters(usable), neighbour_days)

    kind, chance = np.where(fine, INCOMPLETE, TOO_COARSE), np.zeros(len(block))
    day_kind, day_chance, judged = kind[meter], chance[meter], block.valid & usable[meter]
    day_kind[judged], day_chance[judged] = daily.kind, daily.probability(model.day_sharpness)
    kind[usable], chance[usable] = overall.kind, overall.probability(model.circuit_sharpness)

    agrees = (day_kind == kind[meter]) & (day_kind >= 0)
    appliances = {
        "meter_id": block.ids.take(meter),
        "date": pa.array(block.days.astype(np.int32), pa.date32()),
        **_answer_columns(model, day_kind, day_chance),
    }
    circuits = {
        "meter_id": block.ids,
        **_answer_columns(model, kind, chance),
        "days": np.diff(block.day_offsets),
        "days_in_use": count_in(block.day_offsets, judged & (day_kind != IDLE)),
        "agreeing_days": count_in(block.day_offsets, agrees),
    }
    tally: Tally = {"days_by_kind": counts(day_kind), "circuits_by_kind": counts(kind)}
    return Output(tally, {"appliances": pa.table(appliances), "circuits": pa.table(circuits)})


def _answer_columns(
    model: ApplianceModel, kind: np.ndarray, chance: np.ndarray
) -> dict[str, pa.Array]:
    statuses = [_RECOGNISED, *(STATUSES[-code] for code in range(1, len(STATUSES) + 1))]
    return {
        "appliance": pa.array([UNKNOWN, *model.types]).take((kind + 1).clip(min=0)),
        "probability": pa.array(chance),
        "status": pa.array(statuses).take((-kind).clip(min=0)),
    }
