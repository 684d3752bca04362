"""What the model is told of a command."""

import secrets
from pathlib import Path
from signal import SIGXFSZ

from sessions.workspaces.commands import Ending
from sessions.workspaces.excerpts import MAX_RESULT_SIZE
from sessions.workspaces.paths import FileError, locate
from sessions.workspaces.sandbox import MAX_FILE_BYTES, MB
from sessions.workspaces.writing import store
from toolsets.contract import Result

OUTPUT_FOLDER = ".primer/output"


def report(ending: Ending, folder: Path) -> Result:
    if ending.stopped_because:
        status = f"The command and all its processes were stopped: {ending.stopped_because}."
    elif ending.exit_code == 128 + SIGXFSZ:
        status = f"Exit code {ending.exit_code}: a file reached the limit of {MAX_FILE_BYTES // MB} MB."
    else:
        status = f"Exit code {ending.exit_code}."
    output = _cut(ending.output, folder).decode(errors="replace").rstrip("\n")
    failed = bool(ending.stopped_because or ending.exit_code)
    return Result(f"{output}\n[{status}]" if output else f"[No output. {status}]", is_error=failed)


def _cut(output: bytes, folder: Path) -> bytes:
    """Keeps both ends, since the last lines usually say what went wrong."""
    if len(output) <= MAX_RESULT_SIZE:
        return output
    half = MAX_RESULT_SIZE // 2
    note = f"\n[Cut: {len(output) - 2 * half:,} bytes are left out here. {_keep(output, folder)}]\n"
    return output[:half] + note.encode() + output[-half:]


def _keep(output: bytes, folder: Path) -> str:
    path = f"{OUTPUT_FOLDER}/{secrets.token_hex(4)}.txt"
    try:
        with locate(folder, path, make_folders=True) as place:
            store(place, output)
    except FileError:
        return "For the rest, send the output to a file and read that."
    return f"For the rest, read or grep {path}."
