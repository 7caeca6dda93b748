"""Name the meter of a table that has no id column."""

import re

from meterseg.config.input import InputSettings
from meterseg.errors import SettingsError
from meterseg.readers import words
from meterseg.readers.files import DataFile
from meterseg.readers.sample import option
from meterseg.readers.tables import Heading


def naming_rule(files: list[DataFile], heading: Heading, settings: InputSettings) -> str:
    """Where the file names tell the meters apart this is '', and the title rows come first."""
    if settings.id_from or _noted_id(heading) or _folder_id(files[0]):
        return settings.id_from or ""
    stems = {stem_of(file) for file in files}
    if len(stems) == len(files):
        return ""
    if len(stems) == 1 and not files[0].partition_values:
        return "folder"
    raise SettingsError(
        f"No column of {heading.origin} names the meter, and files in different folders share "
        f"their names. Add {option('id_from', 'file')} or {option('id_from', 'folder')}."
    )


def meter_of(file: DataFile, heading: Heading, rule: str, tables: int) -> str:
    noted = None if rule else _noted_id(heading) or _folder_id(file)
    if not (rule or noted) and tables > 1:
        raise SettingsError(
            f"No column of {file} names the meter. Add {option('id_from', 'sheet')} if each "
            f"sheet is a meter, or {option('id_from', 'file')} if they are all the same one."
        )
    named = {"folder": file.location.parent.name, "sheet": heading.sheet}
    return noted or named.get(rule) or stem_of(file)


def _noted_id(heading: Heading) -> str | None:
    """From title rows such as `Meter: 123`, with the id beside its label or below it."""
    found: dict[str, str] = {}
    rows = [[part for cell in row for part in cell.split(":", 1)] for row in heading.notes]
    for row, below in zip(rows, [*rows[1:], []], strict=False):
        for place, label in enumerate(row):
            beside = [cell for cell in row[place + 1 : place + 3] if cell.strip()][:1]
            if words.is_one(label, "id"):
                cells = (*beside, *below[place : place + 1])
                ids = [cell for cell in cells if re.search(r"\d", cell)]
                found |= {label: ids[0].strip()} if ids else {}
    best = words.best(list(found), "id")
    return found[best] if best else None


def _folder_id(file: DataFile) -> str | None:
    key = words.best(list(file.partition_values), "id")
    return file.partition_values[key] if key else None


def stem_of(file: DataFile) -> str:
    return re.sub(r"(\.[a-z][a-z0-9]{1,6})?(\.(gz|bz2|zst))?$", "", file.location.name, flags=re.I)
