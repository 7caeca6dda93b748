"""spark-submit [options] jobs/train_appliances.py ..."""

import sys

from meterseg.cli import main

main(["train-appliances", *sys.argv[1:]])
