"""Spark's Python daemon, with the libraries loaded once, before it forks its workers."""

import gc
import sys


def main() -> None:
    # Spark puts archives first on the path. They hold no bytecode, and every task rereads their
    # indexes, so the same release is taken from its folder.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()

    from pyspark.daemon import manager

    import meterseg.segments.summary
    import meterseg.spark.meters  # noqa: F401

    gc.freeze()  # Spark collects garbage after every task
    manager()


if __name__ == "__main__":
    main()
