"""The spark-submit options that come before a job's name."""

from collections.abc import Sequence
from itertools import pairwise

_FLAGS = {"-v", "--verbose", "--supervise", "--load-spark-defaults"}


def split_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The options for spark-submit, and the rest from the job's name on."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        if arguments[at] in ("-h", "--help"):
            break
        at += 1 if arguments[at] in _FLAGS or "=" in arguments[at] else 2
    return list(arguments[:at]), list(arguments[at:])


def option_value(options: Sequence[str], name: str) -> str | None:
    """The last value of an option such as `--master`, or of a property set with `--conf`."""
    key = _PROPERTIES.get(name, name)
    words = [part for word in options for part in word.split("=", word.startswith("--"))]
    value = None
    for option, following in pairwise(words):
        if option == name:
            value = following
        elif option in ("--conf", "-c") and following.startswith(f"{key}="):
            value = following.removeprefix(f"{key}=")
    return value


_PROPERTIES = {
    "--master": "spark.master",
    "--remote": "spark.remote",
    "--deploy-mode": "spark.submit.deployMode",
    "--archives": "spark.archives",
}
