"""The data files behind a file, folder or glob."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote

from pyarrow import fs

from meterseg.errors import DataError
from meterseg.storage import RUN_ID, Location

_WILDCARD = re.compile(r"[*?\[]")
_RUN_FOLDER = re.compile(rf"/runs/{RUN_ID.pattern}/")
_RUN_POINTER = re.compile(rf'{{\s*"run":\s*"runs/{RUN_ID.pattern}"')
_TABLE_MARKERS = {"_delta_log": "Delta", "metadata": "Iceberg", ".hoodie": "Hudi"}


@dataclass(frozen=True)
class DataFile:
    location: Location
    size_bytes: int
    modified_ns: int | None
    table_partition: tuple[tuple[str, str], ...] | None = None  # as a table's metadata gives it

    def __str__(self) -> str:
        return str(self.location)

    @property
    def partition_values(self) -> dict[str, str]:
        """The `key=value` folders above the file."""
        if self.table_partition is not None:
            return dict(self.table_partition)
        pairs = (folder.partition("=") for folder in self.location.path.split("/")[:-1])
        return {key: unquote(value) for key, equals, value in pairs if equals}

    def byte_ranges(self, target_bytes: int) -> list[range]:
        pieces = max(1, round(self.size_bytes / target_bytes))
        edges = [self.size_bytes * piece // pieces for piece in range(pieces + 1)]
        return list(map(range, edges, edges[1:]))


@dataclass(frozen=True)
class TableFiles(Location):
    """A table, with the files that its metadata lists."""

    files: tuple[DataFile, ...] = ()


class AbsentError(DataError):
    """No such path, although it may be a table's name."""


class InTableError(DataError):
    """A table's folder keeps deleted rows and old versions, which only its metadata tells apart."""

    def __init__(self, where: Location, table: Location, table_format: str) -> None:
        super().__init__(
            f"{where} takes in files of the {table_format} table {table}, among which may be "
            "deleted and replaced rows. As readings, give that table's own folder or its name, "
            "with --start and --end for a part of it. Otherwise keep the files outside the table."
        )
        self.table, self.table_format = table, table_format


def list_files(where: Location) -> list[DataFile]:
    """Leaves out hidden files and meterseg's own output, and refuses the files of a table."""
    if isinstance(where, TableFiles):
        return list(where.files)
    try:
        entries = _data_files(where)
    except OSError as error:
        raise DataError(f"Can't list {where}: {error}") from None
    if not entries:
        raise DataError(f"{where} is empty: it holds no data.")
    return [DataFile(where.at(entry.path), entry.size, entry.mtime_ns) for entry in entries]


def _data_files(where: Location) -> list[fs.FileInfo]:
    literal = (up for up in (where, *where.parents) if not _WILDCARD.search(up.path) or up.exists())
    base = next(literal, where)
    for folder in (base, *base.parents):
        with suppress(OSError):  # the folders above may be closed to this user
            _refuse_table(where, folder)

    seen: list[fs.FileInfo] = []
    roots = _expand(where, base, seen)
    if not roots:
        raise AbsentError(f"{where} does not exist. Give a file, a folder or a quoted glob.")
    found = [e for root in roots for e in ([root] if root.is_file else _list(base, root, True))]
    files = {
        entry.path: entry
        for entry in found
        if entry.is_file and entry.size and not _passed_over(entry, base)
    }
    for marker in sorted({e.path for e in (*seen, *found) if e.base_name in _TABLE_MARKERS}):
        folder = where.at(marker).parent
        if any(path.startswith(folder.path + "/") for path in files):
            _refuse_table(where, folder)
    return list(files.values())


def _refuse_table(where: Location, folder: Location) -> None:
    for marker, table_format in _TABLE_MARKERS.items():
        if (folder / marker).info().type == fs.FileType.Directory and (
            table_format != "Iceberg"
            or any(".metadata.json" in entry.base_name for entry in (folder / marker).list())
        ):
            raise InTableError(where, folder, table_format)


def _passed_over(file: fs.FileInfo, base: Location) -> bool:
    """Only the part of the path that the user did not spell out counts."""
    below = file.path[len(base.path) :]
    if any(map(is_hidden, below.split("/"))) or _RUN_FOLDER.search(below):
        return True
    if not below.endswith("/latest.json"):
        return False
    with base.at(file.path).open() as stream:
        return bool(_RUN_POINTER.match(stream.read(100).decode(errors="replace")))


def is_hidden(name: str) -> bool:
    """Spark's rule, which passes over `_SUCCESS`, checksums and unfinished writes."""
    underscored = name.startswith("_") and "=" not in name
    return underscored or name.startswith(".") or name.endswith("._COPYING_")


def _expand(pattern: Location, base: Location, seen: list[fs.FileInfo]) -> list[fs.FileInfo]:
    """The matches of a glob. All that is listed on the way is added to `seen`."""
    if pattern.path == base.path:
        return [base.info()] if base.exists() else []
    folders = [entry for entry in _expand(pattern.parent, base, seen) if not entry.is_file]
    below = [entry for folder in folders for entry in _list(base, folder, pattern.name == "**")]
    seen += below
    if pattern.name == "**":
        return folders + [entry for entry in below if not entry.is_file]
    return [
        entry
        for entry in below
        if fnmatchcase(entry.base_name, pattern.name) and not is_hidden(entry.base_name)
    ]


def _list(store: Location, folder: fs.FileInfo, recursive: bool) -> list[fs.FileInfo]:
    return store.at(folder.path).list(recursive)
