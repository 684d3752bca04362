"""Where the sandbox's Python finds pandas and the like: in a folder that commands see as its user site."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from django.conf import settings

REQUIREMENTS = ("pandas>=2.2,<4", "matplotlib>=3.9,<4", "openpyxl>=3.1,<4", "xlrd>=2,<3")
MODULES = ("pandas", "matplotlib", "openpyxl", "xlrd")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
MOUNT = "/opt/python"
ENVIRONMENT = {
    "PYTHONUSERBASE": MOUNT,
    "PATH": f"{SYSTEM_PATH}:{MOUNT}/bin",
    # NumPy reserves memory for each thread, which on a large machine passes a command's limit.
    "OPENBLAS_NUM_THREADS": "1",
}
HOW_TO_INSTALL = "An admin can add pandas, matplotlib and openpyxl with Install packages, under Workspaces."


def python() -> str | None:
    """The one that commands run, which need not be primer's."""
    return shutil.which("python3", path=SYSTEM_PATH)


@cache
def _name_of(program: str) -> str:
    asked = "import sys; print('python%d.%d' % sys.version_info[:2])"
    return subprocess.run([program, "-I", "-S", "-c", asked], capture_output=True, text=True).stdout.strip()


def folder() -> Path:
    """Each version of Python has its own, since compiled packages fit only one."""
    program = python()
    return settings.PRIMER_DATA_DIR / "sandbox" / ((program and _name_of(program)) or "none")


def are_installed() -> bool:
    return (settings.PRIMER_DATA_DIR / "sandbox").is_dir() and folder().is_dir()
