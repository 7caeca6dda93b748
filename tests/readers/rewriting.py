"""Write the same readings in every layout.

A writer takes a frame of `meter_id`, `ts` and `kwh`, sorted by both, where `ts` has the meters'
zone and covers whole days. It returns the settings that its files need besides that zone.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

WRITERS = {}


def writer(function):
    WRITERS[function.__name__] = function
    return function


def step_of(frame):
    return frame.ts.iloc[1] - frame.ts.iloc[0]


def spelled(stamps, pattern="%Y-%m-%d %H:%M"):
    codes, distinct = pd.factorize(stamps)
    return distinct.strftime(pattern).to_numpy()[codes]


def save(frame, folder, rng, name="readings.csv", **options):
    """In any order of rows."""
    frame.sample(frac=1, random_state=rng).to_csv(folder / name, index=False, **options)


def day_rows(frame):
    days = frame.ts.dt.tz_localize(None).dt.floor("D")
    for (meter, day), own in frame.groupby([frame.meter_id, days]).kwh:
        yield meter, day, own.to_numpy()


@writer
def parquet_instants(frame, folder, rng):
    table = pa.Table.from_pandas(
        frame.assign(ts=frame.ts.dt.tz_convert("UTC")).sample(frac=1, random_state=rng)
    )
    pq.write_table(table, folder / "readings.parquet", row_group_size=len(frame) // 5)
    return {}


@writer
def wall_clock_gzip(frame, folder, rng):
    save(
        frame.assign(ts=spelled(frame.ts)),
        folder,
        rng,
        "readings.csv.gz",
        compression={"method": "gzip", "compresslevel": 1},
    )
    return {}


@writer
def end_stamps_with_offsets_in_watts(frame, folder, rng):
    watts = frame.kwh * 1_000 / (step_of(frame) / pd.Timedelta("1h"))
    ends = spelled(frame.ts + step_of(frame), "%Y-%m-%dT%H:%M:%S%z")
    save(
        pd.DataFrame({"PRM": frame.meter_id, "Interval end": ends, "Power (W)": watts}), folder, rng
    )
    return {}


def _date_and_time(frame, ends, folder, rng):
    columns = {"Zählpunkt": frame.meter_id, "Datum": spelled(ends, "%d.%m.%Y")}
    columns |= {"Uhrzeit": spelled(ends, "%H:%M"), "Verbrauch [Wh]": frame.kwh * 1_000}
    save(pd.DataFrame(columns), folder, rng, sep=";", decimal=",", encoding="cp1252")
    return {"stamps": "end"}


@writer
def ends_on_the_new_clock(frame, folder, rng):
    return _date_and_time(frame, frame.ts + step_of(frame), folder, rng)


@writer
def ends_on_the_old_clock(frame, folder, rng):
    return _date_and_time(frame, frame.ts.dt.tz_localize(None) + step_of(frame), folder, rng)


@writer
def numbered_periods(frame, folder, rng):
    days = spelled(frame.ts, "%Y%m%d")
    number = frame.groupby([frame.meter_id, days]).cumcount() + 1
    columns = {"CUPS": frame.meter_id, "Date": days, "Period": number, "Usage kWh": frame.kwh}
    save(pd.DataFrame(columns), folder, rng, sep="\t")
    return {}


@writer
def ragged_days(frame, folder, rng):
    ends = pd.date_range("2000-01-01", "2000-01-02", freq=step_of(frame))[1:].strftime("%H:%M")
    lines = [
        ",".join([meter, f"{day:%d %b %Y}", *map(str, kwh), "kWh"])
        for meter, day, kwh in day_rows(frame)
    ]
    header = ",".join(["MPAN", "Date", *ends, "Unit"])
    (folder / "days.csv").write_text("\n".join([header, *rng.permutation(lines)]))
    return {}


@writer
def padded_days(frame, folder, rng):
    slots = pd.Timedelta("25h") // step_of(frame)
    rows = [
        [meter, day, *kwh, *[np.nan] * (slots - len(kwh))] for meter, day, kwh in day_rows(frame)
    ]
    days = pd.DataFrame(rows, columns=["meter", "day", *(f"p{n + 1}" for n in range(slots))])
    days.to_parquet(folder / "days.parquet", row_group_size=max(len(days) // 3, 1))
    return {"unit": "kWh"}


@writer
def column_per_meter(frame, folder, rng):
    wide = frame.pivot(index="ts", columns="meter_id", values="kwh")
    wide *= pd.Timedelta("1h") / step_of(frame)
    wide.insert(0, "", spelled(wide.index))
    save(wide, folder, rng, sep=";", decimal=",")
    return {"unit": "kW"}


@writer
def file_per_meter(frame, folder, rng):
    text = pd.DataFrame({"Start": spelled(frame.ts, "%b %d, %Y %I:%M %p"), "kWh": frame.kwh})
    for meter, own in text.groupby(frame.meter_id):
        save(own[rng.permutation(own.columns)], folder, rng, f"{meter}.csv")
    return {}


@writer
def channel_rows(frame, folder, rng):
    rows = pd.DataFrame({"EAN": frame.meter_id, "From": spelled(frame.ts), "Unit": "kWh"})
    tariff = np.where(frame.ts.dt.hour < 7, "Night", "Day")
    parts = [
        rows.assign(Register=np.char.add("Offtake ", tariff), Volume=frame.kwh.clip(lower=0)),
        rows.assign(Register="Injection", Volume=(-frame.kwh).clip(lower=0)),
        rows[::4].assign(Register="Offtake", Volume=7.5, Unit="m³"),
    ]
    save(pd.concat(parts), folder, rng)
    return {}


@writer
def registers(frame, folder, rng):
    """Five digits, which roll over."""
    closing = frame.groupby("meter_id").tail(1)
    reads = pd.concat([frame, closing.assign(ts=closing.ts + step_of(frame), kwh=0)])

    def register(kwh, first):
        before = kwh.groupby(reads.meter_id.to_numpy()).cumsum() - kwh
        return ((first + before) % 100_000).round(6)

    columns = {"meter": reads.meter_id, "time": spelled(reads.ts)}
    columns["Import kWh"] = register(reads.kwh.clip(lower=0), 99_990)
    columns["Export kWh"] = register((-reads.kwh).clip(lower=0), 512)
    save(pd.DataFrame(columns), folder, rng)
    return {}


@writer
def workbook(frame, folder, rng):
    wide = frame.pivot(index="ts", columns="meter_id", values="kwh").tz_localize(None)
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        pd.DataFrame({"About": ["A sheet of notes"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        wide.to_excel(book, sheet_name="Readings", startrow=2)
        book.sheets["Readings"]["A1"] = "Consumption in kWh"
    return {}


@writer
def green_button(frame, folder, rng):
    seconds = int(step_of(frame).total_seconds())
    for meter, own in frame.groupby("meter_id"):
        starts = own.ts.dt.as_unit("s").astype("int64")
        flows = {1: own.kwh.clip(lower=0), 19: (-own.kwh).clip(lower=0)}
        series = [
            (
                {"flowDirection": flow, "powerOfTenMultiplier": -3},
                [(s, seconds, round(v * 1e6)) for s, v in zip(starts, kwh, strict=True)],
            )
            for flow, kwh in flows.items()
            if kwh.any() or flow == 1
        ]
        (folder / f"{meter}.xml").write_text(feed(meter, series))
    return {}


def nem12(frame, folder, rng):
    """Not among the WRITERS, since its clock never changes."""
    minutes, lines = step_of(frame) // pd.Timedelta("1min"), ["100,NEM12,202401010000,A,B"]
    for meter, own in frame.groupby("meter_id"):
        for suffix, sign in (("E1", 1), ("B1", -1)):
            lines.append(f"200,{meter},E1B1,1,{suffix},N1,S1,kWh,{minutes},")
            for _, day, kwh in day_rows(own):
                values = ",".join(map(str, (sign * kwh).clip(min=0) + 0.0))
                lines.append(f"300,{day:%Y%m%d},{values},A,,,20240101000000,")
    (folder / "nem12.csv").write_text("\n".join([*lines, "900"]))
    return {}


def feed(meter, series, service=0):
    """`series` are pairs of a ReadingType's fields and (start, duration, value[, quality])s."""

    def entry(address, content, *related):
        links = "".join(f'<link rel="related" href="{link}"/>' for link in related)
        return (
            f'<entry><link rel="self" href="{address}"/>{links}<content>{content}</content></entry>'
        )

    def reading(start, duration, value, quality=0):
        return (
            f"<e:IntervalReading><e:ReadingQuality><e:quality>{quality}</e:quality>"
            f"</e:ReadingQuality><e:timePeriod><e:duration>{duration}</e:duration>"
            f"<e:start>{start}</e:start></e:timePeriod><e:value>{value}</e:value></e:IntervalReading>"
        )

    point = f"/Subscription/5/UsagePoint/{meter}"
    category = f"<e:ServiceCategory><e:kind>{service}</e:kind></e:ServiceCategory>"
    entries, types = [entry(point, f"<e:UsagePoint>{category}</e:UsagePoint>")], []
    for index, (fields, readings) in enumerate(series):
        group, kind = f"{point}/MeterReading/{index}", f"/ReadingType/{index}"
        block = "".join(reading(*each) for each in readings)
        said = "".join(f"<e:{name}>{v}</e:{name}>" for name, v in ({"uom": 72} | fields).items())
        entries.append(entry(group, "<e:MeterReading/>", kind, f"{group}/IntervalBlock"))
        entries.append(
            entry(f"{group}/IntervalBlock/1", f"<e:IntervalBlock>{block}</e:IntervalBlock>")
        )
        types.append(entry(kind, f"<e:ReadingType>{said}</e:ReadingType>"))
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">\n'
        + "\n".join(entries + types)
        + "\n</feed>\n"
    )
