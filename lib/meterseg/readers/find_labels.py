"""Find the columns that name a row's channel, unit, quality and revision."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from meterseg.config.input import InputSettings
from meterseg.errors import SettingsError
from meterseg.readers import words
from meterseg.readers.labels import direction_of, per_row, revisions
from meterseg.readers.layout import Label, Layout
from meterseg.readers.sample import Sample, option
from meterseg.readers.text_cells import distinct, read_ids
from meterseg.readers.times import written_stamps

_MOST_CHANNELS = 12
REPEATED_SHARE = 0.2  # of rows; more repeats than this have a cause


def with_labels(sample: Sample, layout: Layout, settings: InputSettings) -> Layout:
    def chosen(setting: str, found: str | None) -> str | None:
        wanted = getattr(settings, setting)
        return found if wanted is None else sample.require(wanted, setting)[0] if wanted else None

    taken = set(layout.columns)
    free = [name for name in sample.names if name not in taken and name.strip()]
    texts = [name for name in free if sample.content(name) in ("text", "nothing")]
    # The unit of a column stands nearest after it.
    after = sample.names.index(layout.values[-1].name)
    texts.sort(key=lambda name: (sample.names.index(name) - after) % len(sample.names))
    lacks_unit = not any(words.unit_in(value.name) for value in layout.values)
    units = [name for name in texts if _names_units(sample, name, lacks_unit)]
    directed = [name for name in texts if _names_directions(sample, name)]
    flags = [name for name in free if words.has(name, "quality") and name not in directed]
    flags = [
        name
        for name in flags
        if name in texts or words.has(name, "estimated") or words.is_one(name, "quality")
    ]
    told = [n for n in flags if any(words.has(cell, "estimated") for cell in sample.cells(n, 20))]
    layout = replace(
        layout,
        quality_column=chosen("quality_column", next(iter(told or flags), None)),
        revision_column=chosen("revision_column", _revision_column(sample, layout, free)),
    )
    if units:
        layout = replace(
            layout, unit_column=units[0], skips_power=_repeats_as_power(sample, layout, units[0])
        )
    free = [name for name in free if name in directed or name not in (*layout.columns, *flags)]
    return replace(
        layout, labels=_labels(sample, layout, free, chosen("channel_column", None), settings)
    )


def _is_label(name: str) -> bool:
    others = [word for word in words.plain(name).split() if not words.is_one(word, "kind_of")]
    is_kind = bool(others) and all(words.is_one(word, "kind") for word in others)
    return is_kind or words.has(name, "channel")


def _revision_column(sample: Sample, layout: Layout, free: list[str]) -> str | None:
    """A column called `version` may also be the firmware's."""
    name = words.best([name for name in free if sample.content(name) != "bytes"], "revision")
    if name and sample.content(name) != "dates":
        try:
            revisions(sample.table[name], layout.timing.order, sample.origin)
        except SettingsError:
            return None
    return name


def _repeats_as_power(sample: Sample, layout: Layout, name: str) -> bool:
    units = sample.table[name]
    power = per_row(units, lambda cell: words.is_power(words.unit_in(cell))) > 0
    energy = ~power & (per_row(units, lambda cell: bool(words.unit_in(cell))) > 0)
    if not (power.any() and energy.any()):
        return False
    keys = _row_keys(sample, layout)
    return bool(np.isin(keys[power], keys[energy]).any())


def _names_units(sample: Sample, name: str, lacks_unit: bool) -> bool:
    """As in a column of units, or in labels such as `Active import (kW)`."""
    cells = sample.cells(name, 50)
    if words.has(name, "unit"):
        told = any(words.unit_in(cell) or direction_of(cell) == "other" for cell in cells)
        return told or (not len(sample.table) and words.is_one(name, "unit"))
    active = [cell for cell in cells if direction_of(cell) != "other"]
    bare = all(map(words.as_unit, active))
    spoken = bare or _is_label(name)
    return lacks_unit and spoken and bool(active) and all(map(words.unit_in, active))


def _names_directions(sample: Sample, name: str) -> bool:
    cells = sample.cells(name, _MOST_CHANNELS + 1) if sample.is_text(name) else []
    spoken = any(words.has(cell, "import", "export") for cell in cells)
    return spoken and len(cells) <= _MOST_CHANNELS and all(map(direction_of, cells))


def _labels(
    sample: Sample, layout: Layout, free: list[str], named: str | None, settings: InputSettings
) -> tuple[Label, ...]:
    """A column separates channels if its header says so, or if it tells repeated stamps apart."""
    candidates = [
        name
        for name in free
        if _is_label(name) or sample.content(name) == "text" or not layout.id_column
    ]
    candidates = [name for name in candidates if sample.content(name) not in ("dates", "bytes")]
    if not (candidates or named):
        return ()
    keys = _row_keys(sample, layout)
    labels = [Label(named, True)] if named else []
    if named:
        keys = refined(keys, sample.table[named])
    seeks = settings.channel_column is None
    for name in sorted(candidates, key=lambda name: not _is_label(name)):
        if name == named:
            continue
        count = len(sample.cells(name, _MOST_CHANNELS + 1))
        finer = refined(keys, sample.table[name])
        splits = finer.max(initial=0) - keys.max(initial=0) > REPEATED_SHARE * len(keys)
        known = _names_directions(sample, name)
        # Rows that were only delivered twice have equal values.
        splits &= known or _differ(sample, layout, keys)
        declared = words.has(name, "channel") and 0 < count <= _MOST_CHANNELS
        if splits and not layout.id_column and not (known or _is_label(name)):
            if layout.shape != "meter_columns" and not settings.id_from:
                raise SettingsError(
                    f"The stamps in {sample.origin} repeat, and no header is known to name the "
                    f"meter. Name its column, as in {option('id_column', name)}."
                )
        elif seeks and (declared or (splits and count <= _MOST_CHANNELS)):
            labels.append(Label(name, True, sample.cells(name)[0] if count == 1 else ""))
            keys = finer
        elif _is_label(name) or known:
            labels.append(Label(name, False))
    return tuple(labels)


def _differ(sample: Sample, layout: Layout, keys: np.ndarray) -> bool:
    finer = refined(keys, sample.table[layout.values[len(layout.values) // 2].name])
    return bool(finer.max(initial=0) - keys.max(initial=0) > REPEATED_SHARE / 2 * len(keys))


def _row_keys(sample: Sample, layout: Layout) -> np.ndarray:
    """Equal for rows that would be repeats of each other."""
    table = sample.table
    stamps = written_stamps(table, layout.timing, sample.origin)
    keys = refined(np.zeros(len(table), np.int64), pa.array(stamps.seconds))
    if layout.id_column:
        ids, codes = read_ids(table[layout.id_column])
        keys = refined(keys, ids.take(codes))
    for name in (*layout.timing.clock, layout.revision_column, layout.unit_column):
        keys = refined(keys, table[name]) if name else keys
    return refined(keys, sample.files)


def refined(keys: np.ndarray, column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    return np.unique(keys << 32 | distinct(column)[1], return_inverse=True)[1]
