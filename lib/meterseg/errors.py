"""Mistakes that a user can mend. Each message names the cause and the remedy."""


class MetersegError(Exception):
    """The root of every error that is shown without a traceback."""

    exit_code = 1


class SettingsError(MetersegError):
    """An option or setting is wrong, or one that the input needs is absent."""

    exit_code = 2


class DataError(MetersegError):
    """The input is missing, unreadable or too thin for the job."""

    exit_code = 3


class QualityError(MetersegError):
    """Too many meters were excluded, so nothing was published."""

    exit_code = 4


class OutputError(MetersegError):
    """The result can't be written."""

    exit_code = 5
