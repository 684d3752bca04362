"""The secret key that primer makes and keeps in its data folder."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

KEY_FILE = "secret.key"


def new_secret_key() -> str:
    return secrets.token_urlsafe(50)


def kept_secret_keys(data_dir: Path) -> list[str]:
    """The key, followed by the old one if a rotation was cut short."""
    with FileLock(data_dir / "secret.lock"):
        if not (data_dir / KEY_FILE).exists():
            keep_secret_keys(data_dir, [new_secret_key()])
    return (data_dir / KEY_FILE).read_text(encoding="utf-8-sig").split()


def keep_secret_keys(data_dir: Path, keys: list[str]) -> None:
    draft = data_dir / "secret.new"
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        print(*keys, sep="\n", file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(data_dir / KEY_FILE)
