"""Understand an input on the driver, and share it out between tasks."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.csv import open_csv

from meterseg.config.input import InputSettings
from meterseg.readers.files import DataFile, list_files
from meterseg.readers.parquet import ParquetSource, is_parquet
from meterseg.readers.readings import Source, Split
from meterseg.readers.text import TextSource
from meterseg.storage import Location

_TASK_READINGS = 32_000_000


@dataclass(frozen=True)
class InputPlan:
    location: Location
    files: list[DataFile]
    source: Source

    @property
    def size_bytes(self) -> int:
        return sum(file.size_bytes for file in self.files)

    @property
    def estimated_readings(self) -> int:
        return round(self.size_bytes * self.source.readings_per_byte)

    @property
    def column_names(self) -> list[str]:
        """The input's own column names."""
        return self._schema().names

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that hold numbers, and so can be read as `value_column`."""
        return [field.name for field in self._schema() if pa.types.is_floating(field.type)]

    def _schema(self) -> pa.Schema:
        with self.files[0].location.open() as stream:
            return pq.read_schema(stream) if is_parquet(self.files[0]) else open_csv(stream).schema

    def tasks(self, cores: int, split_megabytes: float | None = None) -> list[list[Split]]:
        """Neighbouring splits, in groups of about equal size that fill whole waves of cores."""
        count = cores * (1 + self.estimated_readings // (cores * _TASK_READINGS))
        task_bytes = split_megabytes * 1e6 if split_megabytes else self.size_bytes / count
        groups: dict[int, list[Split]] = {}
        position = 0
        for split in self.source.splits(max(1, round(task_bytes))):
            groups.setdefault(int((position + split.size_bytes / 2) / task_bytes), []).append(split)
            position += split.size_bytes
        return list(groups.values())


def plan_input(where: Location, settings: InputSettings) -> InputPlan:
    files = list_files(where)
    source = ParquetSource if is_parquet(files[0]) else TextSource
    return InputPlan(where, files, source(files, settings))
