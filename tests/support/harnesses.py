"""Harnesses on disk, and in local git repositories."""

import os
import subprocess
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples" / "harnesses"
MANIFEST = """\
id: pack
parameters:
  provider: {kind: provider}
  model: {kind: model}
"""
MODEL = "provider: ${{ params.provider }}\nmodel: ${{ params.model }}\n"


class Folder:
    def __init__(self, path):
        self.path, self.source, self.url = path, str(path), path.as_uri()

    def write(self, files):
        """Text or bytes by path. None deletes a file."""
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                (self.path / name).unlink()
            else:
                (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def git(self, *arguments):
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.com"]
        alone = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-C", self.path, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True, env=alone).stdout.strip()

    def commit(self):
        self.git("init", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--message=Change")
        return self.git("rev-parse", "HEAD")
