"""spark-submit [options] jobs/train_end_uses.py ..."""

import sys

from meterseg.cli import main

main(["train-end-uses", *sys.argv[1:]])
