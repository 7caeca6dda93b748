"""spark-submit [options] jobs/score.py ..."""

import sys

from meterseg.cli import main

main(["score", *sys.argv[1:]])
