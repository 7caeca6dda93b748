"""A path on any store, in a form that can be sent to a task."""

from __future__ import annotations

import json
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from typing import Any

import pyarrow as pa
from pyarrow import fs

from meterseg.errors import OutputError, SettingsError

DRAFT_SUFFIX = ".meterseg-draft"
RUN_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{6}")

_URL = re.compile(r"([A-Za-z][\w+.-]+):(?://([^/]*)|(?=/))(.*)", re.DOTALL)
_SECRET = re.compile(
    r":/+[^/:]*:(?!\d+/).*@"  # a password, which may hold slashes; digits alone are a port
    r"|\bs3[an]?:/+[^/]*[:@]"
    r"|:/.*[?&;][\w.-]*(sig|key|token|secret|password|credential)[\w.-]*=",
    re.IGNORECASE,
)
_APPEAR_ON_CLOSE = ("s3:", "s3a:", "gs:")  # a rename there is a copy, and an upload is one step


def split_url(where: str) -> tuple[str, str, str]:
    """The scheme, the bucket or host, and the path. A local path has neither of the first two."""
    refuse_secret(where)
    if not (url := _URL.fullmatch(where)):
        return "", "", where
    scheme, host, path = url[1].lower(), url[2] or "", url[3]
    if scheme == "file":
        return "", "", path if host == "localhost" else host + path
    return scheme, host, path


def refuse_secret(text: str) -> None:
    """Paths are copied to manifests, reports and logs."""
    if _SECRET.search(text):
        raise SettingsError(
            "A URL holds a password, key or token, which would be copied to the manifest and logs. "
            "Take it out, and give it in Spark's properties or the environment instead."
        )


@dataclass(frozen=True)
class Location:
    filesystem: fs.FileSystem
    path: str
    scheme: str = ""
    open_to_tasks: bool = True  # false on a store that only Spark's own readers and writers reach

    @classmethod
    def of(cls, where: str | Path | Location) -> Location:
        """A local path. Other stores need Spark's settings, so `Job.locate` finds those."""
        if isinstance(where, Location):
            return where
        scheme, _, path = split_url(str(where))
        if scheme:
            raise SettingsError(f"{where} is not on this machine. Give a local path here.")
        return cls(fs.LocalFileSystem(), Path(path).expanduser().resolve().as_posix())

    def __str__(self) -> str:
        return self.scheme + self.path

    def __truediv__(self, child: str) -> Location:
        return self.at(f"{self.path.rstrip('/')}/{child}")

    def at(self, path: str) -> Location:
        """Another path on the same store."""
        return replace(self, path=path)

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def parent(self) -> Location:
        return self.at(str(PurePosixPath(self.path).parent))

    @property
    def parents(self) -> Iterator[Location]:
        """Nearest first, as far as the root or the bucket."""
        return (self.at(str(path)) for path in PurePosixPath(self.path).parents if path.parts)

    @property
    def url(self) -> str:
        """For Spark, which takes a bare path to be on the cluster's default store."""
        return re.sub("^s3:", "s3a:", self.scheme or "file://") + self.path

    @property
    def is_local(self) -> bool:
        return not self.scheme

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def list(self, recursive: bool = False) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        return sorted(self.filesystem.get_file_info(selector), key=lambda entry: entry.path)

    def open(self) -> pa.NativeFile:
        """The file's bytes as stored, with random access."""
        return self.filesystem.open_input_file(self.path)

    def read_json(self) -> Any:
        with self.open() as file:
            return json.loads(file.read())

    @contextmanager
    def create(self) -> Iterator[pa.NativeFile]:
        """Write a file that appears whole or not at all, however often a task is run."""
        write = self._uploaded if self.scheme.startswith(_APPEAR_ON_CLOSE) else self._renamed
        try:
            with write() as file:
                yield file
        except OSError as error:
            raise OutputError(
                f"Can't write {self}: {error}. Check that it is writable and has room."
            ) from None

    @contextmanager
    def _renamed(self) -> Iterator[pa.NativeFile]:
        draft = self.parent / f".{self.name}.{uuid.uuid4().hex}{DRAFT_SUFFIX}"
        try:
            self.filesystem.create_dir(self.parent.path)
            with self.filesystem.open_output_stream(draft.path, compression=None) as file:
                yield file
            self.filesystem.move(draft.path, self.path)
        finally:
            draft.delete()

    @contextmanager
    def _uploaded(self) -> Iterator[pa.NativeFile]:
        """An upload can't be called off, so it starts only once the content is whole."""
        with tempfile.TemporaryFile() as spool:
            with open(spool.fileno(), "wb", closefd=False) as view, pa.PythonFile(view) as file:
                yield file
            spool.seek(0)
            with self.filesystem.open_output_stream(self.path, compression=None) as file:
                copyfileobj(spool, file, 1 << 23)

    def write_text(self, text: str) -> None:
        with self.create() as file:
            file.write(text.encode())

    def write_json(self, document: Any) -> None:
        self.write_text(json.dumps(document, indent=1, allow_nan=False, default=str) + "\n")

    def delete(self) -> None:
        with suppress(OSError):
            self.filesystem.delete_file(self.path)

    def delete_folder(self) -> None:
        with suppress(OSError):
            self.filesystem.delete_dir(self.path)
