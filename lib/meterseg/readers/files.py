"""The data files behind a file, folder or glob."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote

from pyarrow import fs

from meterseg.errors import DataError
from meterseg.storage import Location


@dataclass(frozen=True)
class DataFile:
    location: Location
    size_bytes: int
    modified_ns: int | None

    def __str__(self) -> str:
        return str(self.location)

    @property
    def partition_values(self) -> dict[str, str]:
        """The `key=value` folders above the file."""
        pairs = (folder.partition("=") for folder in self.location.path.split("/")[:-1])
        return {key: unquote(value) for key, equals, value in pairs if equals}

    def byte_ranges(self, target_bytes: int) -> list[range]:
        pieces = max(1, round(self.size_bytes / target_bytes))
        edges = [self.size_bytes * piece // pieces for piece in range(pieces + 1)]
        return list(map(range, edges, edges[1:]))


def list_files(where: Location) -> list[DataFile]:
    try:
        roots = [where.info()] if where.exists() else _expand(where)
        entries = [entry for root in roots for entry in _visible_files(where, root)]
    except OSError as error:
        raise DataError(f"Can't list {where}: {error}") from None
    if not roots:
        raise DataError(f"{where} does not exist. Give a file, a folder or a quoted glob.")
    paths = {entry.path: entry for entry in entries if entry.size}
    if not paths:
        raise DataError(f"{where} is empty: it holds no data.")
    return [DataFile(where.at(path), entry.size, entry.mtime_ns) for path, entry in paths.items()]


def _visible_files(store: Location, root: fs.FileInfo) -> list[fs.FileInfo]:
    if root.is_file:
        return [root]
    return [
        entry
        for entry in store.at(root.path).list(recursive=True)
        if entry.is_file and not any(map(_hidden, entry.path[len(root.path) :].split("/")))
    ]


def _hidden(name: str) -> bool:
    """Spark's rule, which passes over `_SUCCESS`, checksums and unfinished writes."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _expand(pattern: Location) -> list[fs.FileInfo]:
    if not re.search(r"[*?\[]", pattern.path):
        return [pattern.info()] if pattern.exists() else []
    folders = [entry for entry in _expand(pattern.parent) if not entry.is_file]
    if pattern.name == "**":
        below = (entry for folder in folders for entry in pattern.at(folder.path).list(True))
        return folders + [
            entry for entry in below if not entry.is_file and not _hidden(entry.base_name)
        ]
    return [
        entry
        for folder in folders
        for entry in pattern.at(folder.path).list()
        if fnmatchcase(entry.base_name, pattern.name) and not _hidden(entry.base_name)
    ]
