"""Table names, which reach Spark as quoted identifiers and never as SQL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pyspark.sql import SparkSession

from meterseg.errors import MetersegError, SettingsError
from meterseg.spark.connectors import missing_connector, options_for
from meterseg.spark.failures import SparkError, received_from_tasks

_PART = r"[\w-]+|`[^`$]+`"  # Spark expands ${...} even between backticks
_NAME = re.compile(rf"(?:{_PART})(?:\.(?:{_PART}))*")
_NO_JAR = re.compile(
    "Cannot find catalog plugin class|DATA_SOURCE_NOT_FOUND|ClassNotFoundException: [\\w.]*"
    "(iceberg|delta)|DELTA_CONFIGURE_SPARK_SESSION"
)


@dataclass(frozen=True)
class TableName:
    parts: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "TableName | None":
        if not _NAME.fullmatch(text):
            return None
        return cls(tuple(part.strip("`") for part in re.findall(_PART, text)))

    def __str__(self) -> str:
        return ".".join(self.parts)

    @property
    def quoted(self) -> str:
        return ".".join(map(quoted, self.parts))


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@contextmanager
def explained(
    spark: SparkSession, doing: str, kind: type[MetersegError], *table_formats: str
) -> Iterator[None]:
    """Spark's failures as `kind`, or as the options that are missing."""
    try:
        with received_from_tasks():
            yield
    except SparkError as error:
        trace = str(error.__cause__)
        if no_store := missing_connector(spark, "the table's store", trace):
            raise no_store from None
        if _NO_JAR.search(trace):
            formats = table_formats or ("Delta" if "delta" in trace.lower() else "Iceberg",)
            raise SettingsError(
                f"Can't {doing}, as Spark is not set up for it.\n{options_for(spark, *formats)}"
            ) from None
        raise kind(f"Can't {doing}. {error}") from None
