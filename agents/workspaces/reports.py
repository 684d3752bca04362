"""What the model is told of a command."""

import secrets
from contextlib import suppress
from pathlib import Path
from signal import SIGXFSZ

from agents.workspaces import packages
from agents.workspaces.command_quota import Allowance
from agents.workspaces.commands import Ending
from agents.workspaces.excerpts import MAX_RESULT_SIZE
from agents.workspaces.paths import locate
from agents.workspaces.sandbox import MAX_FILE_BYTES
from agents.workspaces.writing import store
from primer_site.core.errors import Refusal
from primer_site.core.files.disk_space import MB
from toolsets.contract import Result

OUTPUT_FOLDER = ".primer/output"


def report(ending: Ending, allowance: Allowance, quota_note: str, room: int) -> Result:
    if ending.stopped_because:
        status = f"The command and all its processes were stopped: {ending.stopped_because}."
    elif ending.exit_code == 128 + SIGXFSZ and allowance.max_file_bytes < MAX_FILE_BYTES:
        status = f"Exit code {ending.exit_code}: a file would have passed {allowance.limit}."
    elif ending.exit_code == 128 + SIGXFSZ:
        status = f"Exit code {ending.exit_code}: a file reached the limit of {MAX_FILE_BYTES // MB} MB."
    else:
        status = f"Exit code {ending.exit_code}."
    if quota_note:
        status += f" {quota_note}"
    elif not (allowance.room or room):
        status += f" No file can grow until some are deleted, since {allowance.limit} is used up."
    is_missing = any(f"No module named '{name}'".encode() in ending.output for name in packages.MODULES)
    if is_missing and not packages.are_installed():
        status += f" Tell the user: {packages.HOW_TO_INSTALL}"
    output = _cut(ending.output, allowance.folder, room).decode(errors="replace").rstrip("\n")
    failed = bool(ending.stopped_because or ending.exit_code or quota_note)
    return Result(f"{output}\n[{status}]" if output else f"[No output. {status}]", is_error=failed)


def _cut(output: bytes, folder: Path, room: int) -> bytes:
    """Keeps both ends, since the last lines usually say what went wrong."""
    if len(output) <= MAX_RESULT_SIZE:
        return output
    half = MAX_RESULT_SIZE // 2
    note = f"\n[Cut: {len(output) - 2 * half:,} bytes are left out here. {_keep(output, folder, room)}]\n"
    return output[:half] + note.encode() + output[-half:]


def _keep(output: bytes, folder: Path, room: int) -> str:
    path = f"{OUTPUT_FOLDER}/{secrets.token_hex(4)}.txt"
    if len(output) < room:
        with suppress(Refusal), locate(folder, path, make_folders=True) as place:
            store(place, output)
            return f"For the rest, read or grep {path}."
    return "For the rest, send the output to a file and read that."
