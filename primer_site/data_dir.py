"""The folder that holds the embedded database and the generated secret key."""

import secrets
from pathlib import Path

from filelock import FileLock


def kept_secret_key(data_dir: Path) -> str:
    path = data_dir / "secret.key"
    with FileLock(data_dir / "secret.lock"):
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(50))
            draft.rename(path)
    return path.read_text().strip()
