"""Send the code and its environment to executors that have neither."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def source_digest() -> str:
    digest = hashlib.sha256()
    for file in sorted(PACKAGE.rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:16]
