"""The command line, but the driver is killed as it is about to finish its Nth file."""

import os
import signal
import sys
from contextlib import contextmanager
from itertools import count

from meterseg.cli import main
from meterseg.storage import Location

fatal_write, writes, create = int(sys.argv[1]), count(1), Location.create


@contextmanager
def deadly_create(location):
    with create(location) as file:
        yield file
        if next(writes) == fatal_write:
            os.kill(os.getpid(), signal.SIGKILL)


Location.create = deadly_create
main(sys.argv[2:])
