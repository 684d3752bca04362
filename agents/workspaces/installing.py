"""Installing the sandbox's Python packages with pip, as a job or from the command line."""

import asyncio
import os
import signal
import sys
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from tempfile import TemporaryDirectory
from typing import Any

from django.db import transaction

from agents.workspaces import packages
from agents.workspaces.commands import run_command
from primer_site.core import audit
from primer_site.core.files import disk_space
from primer_site.core.models import Job, User
from primer_site.core.outbound.children import inherited_environment
from primer_site.core.runtime import jobs
from toolsets.contract import ToolError

SECONDS = 900
NEEDED_BYTES = 500 * 2**20

Report = Callable[[str], Awaitable[None]]


@transaction.atomic
def start(actor: User) -> None:
    if not Job.objects.filter(kind=JOB.name, status__in=jobs.UNFINISHED).exists():
        jobs.start_job(JOB.name, {}, actor, "Installing pandas, matplotlib and openpyxl in the sandbox")
        audit.record(actor, "install", "sandbox packages", "")


async def install(report: Report) -> None:
    """Raises JobError. Commands see the new packages only once all are there."""
    if not (python := packages.python()):
        raise jobs.JobError("The sandbox has no Python. Install python3 on each worker, and try again.")
    if disk_space.room_for_files() < NEEDED_BYTES:
        raise jobs.JobError(f"The packages need {NEEDED_BYTES // 2**20} MB in the data folder. Free some disk space.")
    folder = await asyncio.to_thread(packages.folder)
    folder.parent.mkdir(exist_ok=True)
    scratch = TemporaryDirectory(dir=folder.parent, prefix=".installing-")
    try:
        draft = Path(scratch.name, "new")
        await _run_pip(python, draft / "lib" / folder.name / "site-packages", report)
        await asyncio.to_thread(_put_in_place, draft, folder, python)
        await report("Trying them in the sandbox")
        await _try_out(Path(scratch.name))
    finally:
        await asyncio.to_thread(scratch.cleanup)


async def _run_pip(python: str, target: Path, report: Report) -> None:
    await report("Looking up the packages")
    # Wheels alone, so that no package's build script runs outside the sandbox.
    options = ("--only-binary", ":all:", "--no-input", "--disable-pip-version-check", "--root-user-action", "ignore")
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "pip", "--python", python, "install", *options, "--target", target),
        *packages.REQUIREMENTS,
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
        env=inherited_environment(),
        start_new_session=True,
    )
    assert process.stdout
    last_lines: deque[str] = deque(maxlen=3)
    try:
        async with asyncio.timeout(SECONDS):
            async for raw in process.stdout:
                last_lines.append(line := raw.decode(errors="replace").strip())
                if line.startswith(("Collecting", "Installing")):
                    await report(line.partition(" (from")[0])
            await process.wait()
    except TimeoutError:
        raise jobs.JobError(f"pip did not finish within {SECONDS // 60} minutes.") from None
    finally:
        if process.returncode is None:
            # pip starts itself again under the other Python.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    if process.returncode:
        advice = "The worker must reach PyPI, or the index that PIP_INDEX_URL names."
        raise jobs.JobError(f"pip failed. {advice} It said: {' '.join(last_lines)[-600:]}")


def _put_in_place(draft: Path, folder: Path, python: str) -> None:
    # Models often call it python, which Debian does not.
    (draft / "bin").mkdir()
    (draft / "bin" / "python").symlink_to(python)
    with suppress(FileNotFoundError):
        folder.rename(draft.with_name("old"))
    draft.rename(folder)


async def _try_out(folder: Path) -> None:
    try:
        ending = await run_command(f"python3 -c 'import {', '.join(packages.MODULES)}'", folder, False, 120)
    except ToolError as error:
        raise jobs.JobError(f"The packages are installed, but cannot be used yet. {error}") from None
    if ending.exit_code:
        cause = ending.stopped_because or ending.output.decode(errors="replace")[-600:]
        raise jobs.JobError(f"The packages are installed, but do not load in the sandbox: {cause}")


async def _perform(payload: Any) -> None:
    await install(jobs.report)


JOB = jobs.JobKind("install_sandbox_packages", _perform)
