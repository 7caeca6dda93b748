"""Files that are slow to make and the same from run to run."""

import atexit
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

_KEPT_SECONDS = 30 * 86_400


def lasting_folder() -> Path | None:
    """`~/.cache/meterseg`, unless that can't be written."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "meterseg")
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder.absolute()
    return None


@cache
def cache_folder() -> Path:
    if folder := lasting_folder():
        return folder
    atexit.register(shutil.rmtree, passing := tempfile.mkdtemp(prefix="meterseg-"))
    return Path(passing)


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def reused(path: Path) -> bool:
    """Whether the file exists. If so it is marked as still wanted."""
    with suppress(OSError):
        os.utime(path)
    return path.exists()


def cached_file(path: Path, write: Callable[[Path], None]) -> Path:
    if not reused(path):
        for old in path.parent.glob(f"*-{'[0-9a-f]' * 16}.*"):
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                    old.unlink()
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            write(draft := Path(folder, path.name))
            draft.replace(path)
    return path
