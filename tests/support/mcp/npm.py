"""MCP servers that other people wrote, installed once into the user's cache folder."""

import subprocess

from filelock import FileLock
from platformdirs import user_cache_path

VERSION = "2026.8.31"
PACKAGES = [f"@modelcontextprotocol/server-{name}@{VERSION}" for name in ("filesystem", "everything")]


def npm_server(name):
    """The path of the program of `filesystem` or `everything`."""
    folder = user_cache_path("primer-tests", ensure_exists=True) / f"npm-{VERSION}"
    with FileLock(f"{folder}.lock"):
        if not (done := folder / "installed").exists():
            options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(["npm", "install", *options, *PACKAGES], check=True)
            done.touch()
    return str(folder / "node_modules" / ".bin" / f"mcp-server-{name}")
