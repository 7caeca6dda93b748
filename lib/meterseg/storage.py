"""A path on any store, in a form that can be sent to a task."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
from pyarrow import fs

from meterseg.errors import OutputError

DRAFT_SUFFIX = ".meterseg-draft"


@dataclass(frozen=True)
class Location:
    filesystem: fs.FileSystem
    path: str
    scheme: str = ""
    open_to_tasks: bool = True  # false on a store that only Spark's own readers and writers reach

    @classmethod
    def of(cls, where: str | Path | Location) -> Location:
        if isinstance(where, Location):
            return where
        path = str(where).removeprefix("file://")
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
        draft = self.parent / f".{self.name}.{uuid.uuid4().hex}{DRAFT_SUFFIX}"
        try:
            self.filesystem.create_dir(self.parent.path)
            with self.filesystem.open_output_stream(draft.path, compression=None) as file:
                yield file
            self.filesystem.move(draft.path, self.path)
        except OSError as error:
            raise OutputError(
                f"Can't write {self}: {error}. Check that it is writable and has room."
            ) from None
        finally:
            draft.delete()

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
