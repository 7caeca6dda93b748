"""spark-submit [options] jobs/patterns.py ..."""

import sys

from meterseg.cli import main

main(["patterns", *sys.argv[1:]])
