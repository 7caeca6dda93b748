"""`--table`: the labels of each period in an Iceberg or Delta table that meterseg made."""

from dataclasses import dataclass
from datetime import date

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from meterseg.errors import OutputError, SettingsError
from meterseg.spark.catalog import TableName, explained
from meterseg.spark.connectors import options_for
from meterseg.spark.delivery import read_rows
from meterseg.storage import Location, refuse_secret

_MARK = ("meterseg.table", "labels")
_CATALOG_CLASSES = {"iceberg": "iceberg", "delta": "delta", "unitycatalog": "delta"}


def label_table_name(text: str) -> TableName:
    refuse_secret(text)
    if name := TableName.parse(text.strip()):
        return name
    raise SettingsError(
        "--table takes a name such as catalog.database.table. Put a part that holds more than "
        "letters, digits, _ and - between backticks."
    )


@dataclass(frozen=True)
class LabelTable:
    spark: SparkSession
    name: TableName

    def check(self) -> None:
        """Raises what `replace_period` would, before any work is done."""
        with explained(self.spark, f"write the table {self.name}", OutputError):
            if not self._exists_and_is_ours():
                self._format_to_create()

    def replace_period(self, folder: Location, period: dict[str, str]) -> None:
        """One commit, which also creates the table if it is absent."""
        with explained(self.spark, f"write the table {self.name}", OutputError):
            labels = read_rows(self.spark, folder)
            if not self._exists_and_is_ours():
                writer = labels.writeTo(self.name.quoted).using(self._format_to_create())
                writer = writer.partitionedBy(F.col("period_start"), F.col("period_end"))
                try:
                    writer.tableProperty(*_MARK).create()
                    return
                except Exception:
                    if not self._exists_and_is_ours():  # else another run was first to create it
                        raise
            start, end = (date.fromisoformat(period[edge]) for edge in ("start", "end"))
            same = (F.col("period_start") == F.lit(start)) & (F.col("period_end") == F.lit(end))
            labels.writeTo(self.name.quoted).overwrite(same)

    def _exists_and_is_ours(self) -> bool:
        self._catalog()
        if not self.spark.catalog.tableExists(self.name.quoted):
            return False
        details = self.spark.sql(f"DESCRIBE TABLE EXTENDED {self.name.quoted}").collect()
        provider = {row[0]: row[1] for row in details}.get("Provider") or ""
        if provider.lower() not in ("iceberg", "delta"):
            raise OutputError(
                f"{self.name} is not an Iceberg or Delta table, so a period can't be replaced in "
                "one commit. Give --table a new name."
            )
        if _MARK not in map(
            tuple, self.spark.sql(f"SHOW TBLPROPERTIES {self.name.quoted}").collect()
        ):
            raise OutputError(
                f"{self.name} was not created by meterseg, so it is left alone. "
                "Give --table a new name."
            )
        return True

    def _catalog(self) -> str:
        first = self.name.parts[0]
        if len(self.name.parts) > 1 and (first == "spark_catalog" or self._setting(first)):
            return first
        current = self.spark.catalog.currentCatalog()
        if len(self.name.parts) > 2 and not self._format_of(first) and current == "spark_catalog":
            raise SettingsError(
                f"Spark has no catalog called {first}.\n"
                + options_for(self.spark, "Iceberg", catalog=first)
            )
        return current

    def _format_to_create(self) -> str:
        catalog = self._catalog()
        if not (table_format := self._format_of(catalog)):
            raise SettingsError(
                f"The catalog {catalog} holds neither Iceberg nor Delta tables, so {self.name} "
                f"can't be created.\n{options_for(self.spark, 'Iceberg', 'Delta')}"
            )
        database = TableName(self.name.parts[:-1])
        made_on_demand = database.parts in ((), ("delta",), (catalog,)) or (
            self._setting(f"{catalog}.type") == "hadoop"
        )
        if not made_on_demand and not self.spark.catalog.databaseExists(database.quoted):
            raise SettingsError(f"There is no database {database}. Create it, or name another.")
        return table_format

    def _format_of(self, catalog: str) -> str | None:
        """Platforms that set up their own catalog make its format the default one."""
        known_by = f"{self._setting(catalog)} {self.spark.conf.get('spark.sql.sources.default')}"
        found = (
            kind
            for word in known_by.lower().split()
            for key, kind in _CATALOG_CLASSES.items()
            if key in word
        )
        return next(found, None)

    def _setting(self, key: str) -> str:
        return self.spark.conf.get(f"spark.sql.catalog.{key}", None) or ""
