"""spark-submit [options] jobs/demo.py ..."""

import sys

from meterseg.cli import main

main(["demo", *sys.argv[1:]])
