"""The readings of a job, and the fast way to them: files that tasks open themselves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from meterseg.config import Settings
from meterseg.output import Output
from meterseg.readers.files import DataFile
from meterseg.readers.plan import InputPlan
from meterseg.readers.readings import Split
from meterseg.readers.task import Packed, read_splits
from meterseg.spark.shuffle import Feed

RUNS, UNREADABLE = "runs", "unreadable_rows"


@dataclass(frozen=True)
class Source:
    feed: Callable[[int], Feed]  # given the number of cores
    estimated_readings: int
    description: dict[str, Any]  # for the manifest
    plan: InputPlan | None = None  # where files alone decide what is read

    @property
    def files(self) -> Sequence[DataFile] | None:
        return self.plan.files if self.plan else None


def file_source(plan: InputPlan, settings: Settings) -> Source:
    def feed(cores: int) -> Feed:
        tasks = plan.tasks(cores, settings.job.split_megabytes)
        return Feed([partial(read_files, splits) for splits in tasks])

    description = {
        "readings": str(plan.location),
        "read_by": "tasks",
        "files": len(plan.files),
        "bytes": plan.size_bytes,
    }
    return Source(feed, plan.estimated_readings, description, plan)


def read_files(splits: Sequence[Split]) -> Iterator[Output]:
    return map(as_output, read_splits(splits))


def as_output(packed: Packed) -> Output:
    unreadable = {UNREADABLE: packed.unreadable} if packed.unreadable else {}
    return Output(packed.tally, {RUNS: packed.runs, **unreadable})
