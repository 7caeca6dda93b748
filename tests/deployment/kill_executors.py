"""The command line, but the first task of each stage kills its executor once it has worked."""

import os
import signal
import sys
from itertools import count
from pathlib import Path

from pyspark.sql.classic.dataframe import DataFrame

from meterseg.cli import main

marks, stages = Path(sys.argv[1]), count()


def kill_own_executor():
    daemon = os.getppid()
    executor = int(Path(f"/proc/{daemon}/stat").read_text().rpartition(")")[2].split()[1])
    assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_bytes()
    os.kill(executor, signal.SIGKILL)
    os._exit(1)


def deadly(mapping):
    def map_with_a_death(frame, function, schema):
        mark = marks / f"stage-{next(stages)}"

        def task(batches):
            yield from function(batches)
            try:
                mark.touch(exist_ok=False)
            except FileExistsError:
                return
            kill_own_executor()

        return mapping(frame, task, schema)

    return map_with_a_death


DataFrame.mapInArrow = deadly(DataFrame.mapInArrow)
DataFrame.mapInPandas = deadly(DataFrame.mapInPandas)
main(sys.argv[2:])
