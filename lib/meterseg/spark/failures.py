"""Carry a user's mistake from a task to the driver, and shorten Spark's own failures."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from meterseg import errors

_SENT = re.compile(r'meterseg-error (\w+) ("(?:[^"\\]|\\.)*")')


class SparkError(errors.MetersegError):
    """Spark could not finish the job, through no fault of the input."""


@contextmanager
def sent_to_driver() -> Iterator[None]:
    """Only an exception's text crosses the JVM."""
    try:
        yield
    except errors.MetersegError as error:
        text = f"meterseg-error {type(error).__name__} {json.dumps(str(error))}"
        raise RuntimeError(text) from None


@contextmanager
def received_from_tasks() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError) as error:
        text = str(error)
        if sent := _SENT.search(text):
            raise getattr(errors, sent[1])(json.loads(sent[2])) from None
        if "No space left on device" in text:
            raise errors.OutputError(
                "Spark ran out of disk space. Free some, or point --conf spark.local.dir=FOLDER "
                "at a disk with room for about 5 bytes per reading."
            ) from None
        raise SparkError(f"Spark failed: {root_cause(text)}") from error


def root_cause(trace: str) -> str:
    """The last line of a Java or Python trace that names an error, or else its first line."""
    lines = [line.strip() for line in trace.strip().splitlines()] or ["no reason given"]
    named = [line for line in lines if re.search(r"(Error|Exception): \S", line)]
    return (named[-1] if named else lines[0]).removeprefix("Caused by: ")[:500]
