"""`OUT/_work/<run id>`: a run's scratch files, which a rerun may take over after a crash."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from meterseg import tally as tallies
from meterseg.errors import DataError, OutputError, QualityError, SettingsError
from meterseg.runs.run import MANIFEST
from meterseg.storage import RUN_ID, Location

_FINISHED, _USERS = "finished.json", "users"
_ABANDONED_SECONDS = 3 * 86_400


class Workspace:
    """Object stores have no locks, so each run that uses a folder leaves its name in it."""

    def __init__(self, out: Location, run_id: str) -> None:
        self._out, self._run_id = out, run_id
        self.folder = out / "_work" / run_id
        self._used = [self.folder]

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._enter(self.folder)  # also shows an unwritable OUT before any work is done
        self._remove_abandoned()
        keep = False
        try:
            yield
        except BaseException as error:
            foreseen = isinstance(error, DataError | OutputError | QualityError | SettingsError)
            keep = not foreseen and (self.folder / _FINISHED).exists()
            raise
        finally:
            for folder in self._used:
                (folder / _USERS / self._run_id).delete()
                if not (keep and folder == self.folder):
                    _remove_if_unused(folder)
            if self._out.is_local:
                with suppress(OSError):
                    Path(self.folder.parent.path).rmdir()

    def finish(self, fingerprint: str | None, tally: tallies.Tally) -> None:
        if fingerprint:
            record = {"fingerprint": fingerprint, "tally": tallies.to_json(tally)}
            (self.folder / _FINISHED).write_json(record)

    def take_over(self, fingerprint: str | None) -> tallies.Tally | None:
        """Switch to a finished folder with this fingerprint, if any, and give its tally."""
        for folder in self._others() if fingerprint else ():
            with suppress(OSError, ValueError):
                record = (folder / _FINISHED).read_json()
                if record["fingerprint"] != fingerprint:
                    continue
                self._used.append(folder)
                self._enter(folder)
                if (folder / _FINISHED).exists():  # so its owner will see our name and spare it
                    self.folder = folder
                    return tallies.from_json(record["tally"])
        return None

    def _enter(self, folder: Location) -> None:
        (folder / _USERS / self._run_id).write_text("")

    def _others(self) -> list[Location]:
        names = (entry.base_name for entry in self.folder.parent.list() if not entry.is_file)
        return [self.folder.parent / n for n in names if RUN_ID.fullmatch(n) and n != self._run_id]

    def _remove_abandoned(self) -> None:
        for folder in self._others():
            with suppress(OSError):
                written = [file.mtime_ns for file in folder.list(recursive=True) if file.is_file]
                if written and time.time() - max(written) / 1e9 > _ABANDONED_SECONDS:
                    run = self._out / "runs" / folder.name
                    if not (run / MANIFEST).exists():
                        run.delete_folder()
                    folder.delete_folder()


def _remove_if_unused(folder: Location) -> None:
    (folder / _FINISHED).delete()
    with suppress(OSError):
        if not (folder / _USERS).list():
            folder.delete_folder()
