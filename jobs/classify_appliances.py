"""spark-submit [options] jobs/classify_appliances.py ..."""

import sys

from meterseg.cli import main

main(["classify-appliances", *sys.argv[1:]])
