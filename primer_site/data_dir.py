"""The secret key that primer makes and keeps in its data folder."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

KEY_FILE = "secret.key"
RETIRED_KEYS_FILE = "secret.retired"


def new_secret_key() -> str:
    return secrets.token_urlsafe(50)


def kept_secret_keys(data_dir: Path) -> list[str]:
    """The key, followed by the old one if a rotation was cut short."""
    with FileLock(data_dir / "secret.lock"):
        if not (data_dir / KEY_FILE).exists():
            keep_secret_keys(data_dir, [new_secret_key()])
    lines = (data_dir / KEY_FILE).read_text(encoding="utf-8-sig").splitlines()
    return [line.strip() for line in lines if line.strip()]


def keep_secret_keys(data_dir: Path, keys: list[str], name: str = KEY_FILE) -> None:
    draft = data_dir / "secret.new"
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        print(*keys, sep="\n", file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(data_dir / name)


def retire_secret_keys(data_dir: Path, keys: list[str]) -> None:
    """Earlier backups still need them, and this may be the only copy. primer never uses them again."""
    file = data_dir / RETIRED_KEYS_FILE
    keep_secret_keys(data_dir, [*(file.read_text().splitlines() if file.exists() else ()), *keys], RETIRED_KEYS_FILE)
