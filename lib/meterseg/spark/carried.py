"""Files on a store that tasks can't open: Spark carries the bytes to the usual readers."""

import pickle
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import unquote, urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import cloudpickle
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from meterseg.config import Settings
from meterseg.errors import DataError
from meterseg.output import Output
from meterseg.readers.files import DataFile, is_hidden
from meterseg.readers.formats import open_file
from meterseg.readers.layout import Layout
from meterseg.readers.parquet import ParquetTable
from meterseg.readers.plan import FileSplit, InputPlan
from meterseg.readers.readings import Readings
from meterseg.readers.text import TextTable
from meterseg.spark.failures import SparkError, received_from_tasks
from meterseg.spark.frames import frame_feed
from meterseg.spark.hadoop import CARRIED
from meterseg.spark.shuffle import Feed, FileReader, FrameReader
from meterseg.spark.sources import Source, file_source, read_files

Carrier = tuple[DataFrame, FrameReader]

_WHOLE_MEGABYTES = 32  # the JVM holds several copies of a file that it carries whole
_MAX_FILE_BYTES = 2**31 - 64  # Java's longest array
_HEAD_BYTES = 1 << 17
_CHUNK_BYTES = 1 << 25


def carried_source(plan: InputPlan, settings: Settings) -> Source:
    """Long text goes by its lines, large Parquet by its rows, and every other file whole."""
    limit_bytes = 1e6 * min(settings.job.split_megabytes or _WHOLE_MEGABYTES, _WHOLE_MEGABYTES)
    whole: list[DataFile] = []
    texts: list[TextTable] = []
    alike: dict[tuple[object, ...], list[ParquetTable]] = defaultdict(list)
    for file in plan.files:
        match open_file(file, plan.settings) if file.size_bytes > limit_bytes else None:
            case [TextTable() as text] if text.lines.seekable:
                texts.append(text)
            case [ParquetTable() as table] if layout := _layout_for(table, plan):
                constants = [pair for pair in table.partitions.items() if pair[0] in layout.columns]
                alike[table.heading.names, table.heading.style, *constants].append(table)
            case _:
                whole.append(file)

    carriers = [_by_lines(texts, plan)] if texts else []
    for tables in alike.values():
        try:
            with received_from_tasks():
                carriers.append(_by_rows(tables, plan))
        except SparkError:  # a type that Spark lacks, such as stamps in nanoseconds
            whole += [table.file for table in tables]
    if whole:
        readers = [(file, partial(read_files, [_split(file, plan)])) for file in whole]
        carriers.append(whole_files(readers))
    source = file_source(plan, settings)
    description = source.description | {"read_by": "spark"}
    return replace(source, feed=lambda _: Feed(frames=carriers), description=description)


def whole_files(readers: Sequence[tuple[DataFile, FileReader]]) -> Carrier:
    """Each reader is called in a task where its file can be opened."""
    for file, _ in readers:
        if file.size_bytes > _MAX_FILE_BYTES:
            raise DataError(
                f"{file} can only be read in one piece, and Spark carries at most 2 GB. "
                "Unpack it, or cut it into smaller files."
            )
    sealed = {file.location.path: cloudpickle.dumps(read) for file, read in readers}

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[Output]:
        for batch in batches:
            for url, content in zip(batch["file_path"], batch["content"], strict=True):
                path = _path_of(url.as_py())
                yield from _holding(path, content.as_buffer(), pickle.loads(sealed[path]))

    frame = _load([file for file, _ in readers], "binaryFile")
    return frame.select("_metadata.file_path", "content"), read


def _by_rows(tables: list[ParquetTable], plan: InputPlan) -> Carrier:
    layout = _layout_for(tables[0], plan)
    assert layout
    frame = _load([table.file for table in tables], "parquet")
    frame = frame.withColumns({key: F.lit(text) for key, text in tables[0].partitions.items()})
    return frame_feed(frame, layout, str(plan.location), plan.settings)


def _layout_for(table: ParquetTable, plan: InputPlan) -> Layout | None:
    """None where it takes the file's own name or rows to understand it."""
    layouts = set(plan.layouts.values())
    same_columns = plan.sample is not None and set(plan.column_names) == set(table.heading.names)
    return layouts.pop() if len(layouts) == 1 and same_columns and not plan.id_from else None


def _by_lines(texts: list[TextTable], plan: InputPlan) -> Carrier:
    """Spark cuts the files at line ends. A task puts a file's own head before its share of the
    lines, so that they are understood as they would be in place."""
    files = [text.lines.file for text in texts]
    sealed = {
        file.location.path: zlib.compress(pickle.dumps((_split(file, plan), _head(text))))
        for file, text in zip(files, texts, strict=True)
    }

    def read(batches: Iterable[pa.RecordBatch]) -> Iterator[Output]:
        for path, at_start, lines in _chunks(batches):
            split, head = pickle.loads(zlib.decompress(sealed[path]))
            content = lines if at_start else head + lines
            file = replace(split.file, size_bytes=len(content))
            own = replace(split, file=file, span=range(len(content) - len(lines), len(content)))
            yield from _holding(
                path, content, partial(read_files, [own if at_start else _Adrift(own)])
            )

    frame = _load(files, "text", lineSep="\n")
    first_block = (F.col("_metadata.file_block_start") == 0).alias("first_block")
    return frame.select("_metadata.file_path", first_block, F.col("value").cast("binary")), read


@dataclass(frozen=True)
class _Adrift:
    """Lines whose numbers in their file are unknown."""

    split: FileSplit

    @property
    def size_bytes(self) -> int:
        return self.split.size_bytes

    def read(self) -> Iterator[Readings]:
        for readings in self.split.read():
            if rows := readings.unreadable:
                at = rows.column_names.index("line")
                unknown = pa.nulls(len(rows), rows["line"].type)
                readings = replace(readings, unreadable=rows.set_column(at, "line", unknown))
            yield readings


def _split(file: DataFile, plan: InputPlan) -> FileSplit:
    return FileSplit(file, range(file.size_bytes), plan.settings, plan.layouts, plan.id_from)


def _load(files: Sequence[DataFile], file_format: str, **options: str) -> DataFrame:
    """Just these files, with no guess at partitions and no character taken for a wildcard."""
    for file in files:
        if is_hidden(file.location.name):
            raise DataError(f"Spark passes over a file with a name like {file}. Rename it.")
    spark = files[0].location.filesystem.handler.spark
    urls = [re.sub(r"[{}\[\]*?\\]", r"\\\g<0>", file.location.url) for file in files]
    strict = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
    return spark.read.load(urls, file_format, recursiveFileLookup="true", **strict, **options)


def _holding(path: str, content: bytes | pa.Buffer, read: FileReader) -> Iterator[Output]:
    CARRIED[path] = content
    try:
        yield from read()
    finally:
        del CARRIED[path]


def _head(text: TextTable) -> bytes:
    with text.lines.file.location.open() as stream:
        head = stream.read(max(_HEAD_BYTES, 16 * text.lines.longest_line))
    return head[: head.rfind(b"\n") + 1]


def _chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, bool, bytes]]:
    """Neighbouring lines of one file, and whether they are its first."""
    block, at_start, waiting = ("", False), False, bytearray()
    for batch in batches:
        urls = batch["file_path"].dictionary_encode()
        blocks = 2 * urls.indices.to_numpy() + batch["first_block"].to_numpy(zero_copy_only=False)
        edges = [*np.flatnonzero(np.diff(blocks, prepend=-1)), len(batch)]
        for rows in map(slice, edges, edges[1:]):
            own = batch[rows]
            now = _path_of(own["file_path"][0].as_py()), own["first_block"][0].as_py()
            if now != block or len(waiting) >= _CHUNK_BYTES:
                if waiting:
                    yield block[0], at_start, bytes(waiting)
                block, at_start, waiting = now, now != block and now[1], bytearray()
            lines = pa.ListArray.from_arrays([0, len(own)], own["value"].cast(pa.binary()))
            waiting += pc.binary_join(lines, b"\n")[0].as_py() + b"\n"
    if waiting:
        yield block[0], at_start, bytes(waiting)


def _path_of(url: str) -> str:
    return unquote(urlsplit(url).path)
