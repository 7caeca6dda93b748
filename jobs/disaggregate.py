"""spark-submit [options] jobs/disaggregate.py ..."""

import sys

from meterseg.cli import main

main(["disaggregate", *sys.argv[1:]])
