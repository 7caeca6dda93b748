"""spark-submit [options] jobs/inspect_input.py ..."""

import sys

from meterseg.cli import main

main(["inspect", *sys.argv[1:]])
