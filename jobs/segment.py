"""spark-submit [options] jobs/segment.py ..."""

import sys

from meterseg.cli import main

main(["segment", *sys.argv[1:]])
