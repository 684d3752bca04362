"""Getting a harness's YAML out of a folder or a git repository. No link is followed, and nothing is checked out."""

import os
import re
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from pathlib import Path, PurePosixPath

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

from primer_site.core.text import storable
from primer_site.harnesses import limits
from primer_site.harnesses.kinds import KINDS
from primer_site.harnesses.problems import HarnessError, Problem, refuse_if_any

MANIFESTS = ("harness.yaml", "harness.yml")
# A scheme, or ssh's user@host:path.
GIT_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
HASH = re.compile(r"[0-9a-f]{7,64}")
GIT_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "LC_ALL": "C"}
# So that git's own helpers also give up.
GIT_OPTIONS = ["-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={limits.GIT_SECONDS}"]

validate_ref = RegexValidator(r"\A\w[\w./@+-]*\Z", "Give a branch, a tag or a commit hash.")


def validate_source(source: str) -> None:
    if not source.isprintable() or (re.match(r"-|[\w+.-]+:[:/]", source) and not GIT_URL.match(source)):
        raise ValidationError("Give a folder, or a git URL that starts with https://, ssh://, git:// or file://.")
    if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@", source):
        raise ValidationError("Leave the login out, since the URL is shown. git uses its credential helper or SSH key.")


def validate_path(path: str) -> None:
    if path.startswith("/") or ".." in PurePosixPath(path).parts or not path.isprintable():
        raise ValidationError("Give a folder inside the source, such as harnesses/support.")


@dataclass(frozen=True)
class Snapshot:
    # A URL, or an absolute path.
    source: str
    files: dict[str, bytes]
    commit: str = ""


@dataclass(frozen=True)
class Entry:
    name: str
    mode: int
    size: int
    read: Callable[[], bytes]


def fetch(source: str, ref: str, path: str) -> Snapshot:
    if GIT_URL.match(source):
        return _from_git(source, ref, path)
    try:
        folder = Path(os.path.expanduser(source)).resolve()  # noqa: PTH111  (Path's own raises for an unknown user)
        is_bare_repository = (folder / "HEAD").is_file()
        if ref or is_bare_repository:
            return _from_git(str(folder), ref, path)
        if not (top := (folder / path).resolve()).is_relative_to(folder):
            raise HarnessError(Problem("This is a link that leads out of the source.", "path"))
        if not top.is_dir():
            raise HarnessError(Problem(f"There is no folder {top}.", "source"))
        return Snapshot(str(folder), _read(_entries(top, top)))
    except OSError as error:
        raise HarnessError(Problem(f"{error.filename} cannot be read: {error.strerror}.", "source")) from None


def _is_wanted(name: str) -> bool:
    """Also true of a misspelt folder, or a file such as policies.yaml, which would otherwise be left out unseen."""
    parts = PurePosixPath(name).parts
    is_hidden = any(part.startswith(".") for part in parts)
    return not is_hidden and (name in MANIFESTS or bool(intended_folder(parts[0])))


def intended_folder(name: str) -> str:
    folders = {spelling: kind.folder for kind in KINDS for spelling in (kind.name, kind.folder)}
    stem = name.lower().removesuffix(".yaml").removesuffix(".yml")
    return next((folders[close] for close in get_close_matches(stem, folders, 1, 0.85)), "")


def _read(entries: Iterable[Entry]) -> dict[str, bytes]:
    wanted, problems = [], []
    for entry in entries:
        if not stat.S_ISREG(entry.mode):
            problems.append(Problem("A harness holds only plain files and folders, and no links.", file=entry.name))
        elif entry.name.lower().endswith((".yaml", ".yml")):
            wanted.append(entry)
        if len(wanted) > limits.MAX_FILES:
            raise HarnessError(Problem(f"A harness may have {limits.MAX_FILES} YAML files.", "source"))
    if sum(entry.size for entry in wanted) > limits.MAX_BYTES:
        problems.append(Problem(f"A harness may have {limits.MAX_BYTES // 2**20} MB of YAML.", "source"))
    refuse_if_any(problems)
    return {storable(entry.name): entry.read() for entry in wanted}


def _entries(top: Path, folder: Path) -> Iterator[Entry]:
    for path in sorted(folder.iterdir()):
        if _is_wanted(name := path.relative_to(top).as_posix()):
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                yield from _entries(top, path)
            else:
                yield Entry(name, status.st_mode, status.st_size, path.read_bytes)


def _from_git(url: str, ref: str, path: str) -> Snapshot:
    with tempfile.TemporaryDirectory(prefix="primer-harness-", ignore_cleanup_errors=True) as repository:
        git = partial(_git, repository)
        git("init", "--bare", "--template=")
        commit = _fetch_commit(git, url, ref)
        tree = f"{commit}:{'/'.join(PurePosixPath(path).parts)}"
        entries = []
        for line in git("ls-tree", "-r", "-l", "-z", tree).decode(errors="replace").split("\0")[:-1]:
            mode, _, blob, size, name = line.split(maxsplit=4)
            if _is_wanted(name):
                read = partial(git, "cat-file", "blob", blob)
                entries.append(Entry(name, int(mode, 8), int(size) if size.isdecimal() else 0, read))
        return Snapshot(url, _read(entries), commit)


def _fetch_commit(git: Callable[..., bytes], url: str, ref: str) -> str:
    fetch = partial(git, "fetch", "--quiet", "--no-tags")
    try:
        fetch("--depth=1", "--", url, ref or "HEAD")
    except HarnessError as error:
        # A server can name only whole hashes, and one that serves plain files cannot cut the history short.
        if error.problems[0].field == "ref" and HASH.fullmatch(ref):
            fetch("--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            return git("rev-parse", "--verify", f"{ref}^{{commit}}").decode().strip()
        if "does not support shallow" not in str(error):
            raise
        fetch("--", url, ref or "HEAD")
    return git("rev-parse", "FETCH_HEAD^{commit}").decode().strip()


def _git(repository: str, *arguments: str) -> bytes:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PRIMER_")}
    try:
        return subprocess.run(
            ["git", f"--git-dir={repository}", *GIT_OPTIONS, *arguments],
            env=environment | GIT_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            # With no terminal, ssh cannot wait for a password.
            start_new_session=True,
            timeout=limits.GIT_SECONDS,
            check=True,
        ).stdout
    except FileNotFoundError:
        problem = Problem("git is not installed on the worker.", "source")
    except subprocess.TimeoutExpired:
        problem = Problem(f"git did not finish within {limits.GIT_SECONDS} s.", "source")
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")[:500]
        if arguments[0] == "ls-tree":
            problem = Problem("The repository has no such folder at this ref.", "path")
        elif arguments[0] == "rev-parse":
            problem = Problem("This names no commit of the repository, or more than one.", "ref")
        else:
            problem = Problem(f"git says: {said}", "ref" if re.search("(remote|our) ref", said) else "source")
    raise HarnessError(problem)
