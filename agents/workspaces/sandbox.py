"""What a command can see and use: the arguments that start it in bubblewrap."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from agents.workspaces import packages
from agents.workspaces.paths import MOUNT
from primer_site.core.files.disk_space import MB
from toolsets.contract import ToolError

MAX_FILE_BYTES = 256 * MB
MAX_SCRATCH_BYTES = 256 * MB
MAX_THREADS = 2048
MAX_OPEN_FILES = 1024
# The worker ends a command on time. This much later the sandbox does, in case the worker is frozen.
BACKSTOP_SECONDS = 5

HOW_TO_INSTALL = (
    "An admin must install bubblewrap 0.8 or later on each worker (on Debian or Ubuntu: apt install bubblewrap), "
    "and allow unprivileged user namespaces."
)
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# Only what programs need, since /etc is where a host keeps its secrets.
SYSTEM_SETTINGS = (
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group", "/etc/fonts"),
    *("/etc/nsswitch.conf", "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs"),
)
NETWORK_SETTINGS = ("/etc/resolv.conf", "/etc/hosts")
ENVIRONMENT = {"PATH": packages.SYSTEM_PATH, "HOME": "/tmp", "LANG": "C.UTF-8", "TERM": "dumb"}


def memory_limit() -> int:
    return settings.PRIMER_EXEC_MEMORY_MB * MB


def sandboxed(
    command: str, folder: Path, network_allowed: bool, timeout_seconds: float, max_file_bytes: int
) -> list[str]:
    """Start it in a session of its own, with an empty environment. Only bubblewrap writes to its stderr."""
    bwrap = shutil.which("bwrap")
    if not bwrap:
        raise ToolError(f"The command was not run, because there is no sandbox. {HOW_TO_INSTALL}")
    # A limit on address space would stop Node, Go and Java, which reserve far more than they use.
    limits = f"-c 0 -d {memory_limit() // 1024} -f {max_file_bytes // 1024} -n {MAX_OPEN_FILES} -u {MAX_THREADS}"
    backstop = f"timeout --foreground --signal=KILL {timeout_seconds + BACKSTOP_SECONDS:f}"
    has_packages = packages.are_installed()
    environment = ENVIRONMENT | packages.ENVIRONMENT if has_packages else ENVIRONMENT
    return [
        *(bwrap, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent"),
        *(["--share-net"] if network_allowed else []),
        *("--hostname", "workspace", "--chdir", MOUNT),
        *(word for name, value in environment.items() for word in ("--setenv", name, value)),
        *(["--ro-bind-try", str(packages.folder()), packages.MOUNT] if has_packages else []),
        *(word for mount in _mounts(folder, network_allowed) for word in mount),
        *("bash", "-c", f'ulimit {limits} && exec {backstop} bash -c "$1" 2>&1', "sandbox", command),
    ]


def _mounts(folder: Path, network_allowed: bool) -> Iterator[tuple[str, ...]]:
    yield "--proc", "/proc", "--dev", "/dev"
    yield from (("--size", str(MAX_SCRATCH_BYTES), "--tmpfs", path) for path in ("/tmp", "/dev/shm"))
    for path in (*SYSTEM_FOLDERS, *SYSTEM_SETTINGS, *(NETWORK_SETTINGS if network_allowed else ())):
        yield "--ro-bind-try", path, path
    hidden = _private_folders_in_sight()
    yield from (("--tmpfs", path) for path in hidden)
    yield "--bind", str(folder), MOUNT
    yield from (("--remount-ro", path) for path in (*hidden, "/proc", "/dev", "/"))


def _private_folders_in_sight() -> list[str]:
    """primer's own folders, where they lie inside a system folder, as /usr/local/var/primer does."""
    private = {settings.PRIMER_DATA_DIR, settings.ASSETS_DIR}
    if sys.prefix != sys.base_prefix:
        private.add(Path(sys.prefix).resolve())
    outermost = [path for path in private if private.isdisjoint(path.parents)]
    return [
        str(shown / path.relative_to(shown.resolve()))
        for path in outermost
        for shown in map(Path, SYSTEM_FOLDERS)
        if path.is_relative_to(shown.resolve())
    ]
