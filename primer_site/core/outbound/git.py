"""Reading one commit of a git repository. Nothing is checked out, so no hook or filter runs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

from primer_site.core.outbound.settings import is_exempt_from_proxy

GIT_SECONDS = 60
# A scheme, or ssh's user@host:path.
GIT_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")

HASH = re.compile(r"[0-9a-f]{7,64}")
GIT_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "LC_ALL": "C"}
# So that git's own helpers also give up.
GIT_OPTIONS = ["-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={GIT_SECONDS}"]

Git = Callable[..., bytes]


validate_ref = RegexValidator(r"\A\w[\w./@+-]*\Z", "Give a branch, a tag or a commit hash.")


class GitError(Exception):
    def __init__(self, detail: str, field: str) -> None:
        super().__init__(detail)
        # What is at fault: `source`, `ref` or `path`.
        self.field = field


def validate_source(source: str) -> None:
    if not source.isprintable() or (re.match(r"-|[\w+.-]+:[:/]", source) and not GIT_URL.match(source)):
        raise ValidationError("Give a folder, or a git URL that starts with https://, ssh://, git:// or file://.")
    if re.match(r"https?://[^/]*@|\w+://[^/@]*:[^/]*@", source):
        raise ValidationError("Leave the login out, since the URL is shown. git uses its credential helper or SSH key.")


def files_in(git: Git, tree: str) -> Iterator[tuple[str, int, int, str]]:
    """The path, mode, size and hash of each."""
    for line in git("ls-tree", "-r", "-l", "-z", tree).decode(errors="replace").split("\0")[:-1]:
        about, _, name = line.partition("\t")
        mode, _, blob, size = about.split()
        yield name, int(mode, 8), int(size) if size.isdecimal() else 0, blob


@contextmanager
def fetched(url: str, ref: str) -> Iterator[tuple[Git, str]]:
    """A way to run git in a temporary repository that holds the ref's commit, and that commit's hash."""
    with tempfile.TemporaryDirectory(prefix="primer-git-", ignore_cleanup_errors=True) as repository:
        git = partial(_git, repository, _environment(url))
        git("init", "--bare", "--template=")
        yield git, _fetch_commit(git, url, ref)


def _fetch_commit(git: Git, url: str, ref: str) -> str:
    fetch = partial(git, "fetch", "--quiet", "--no-tags")
    try:
        fetch("--depth=1", "--", url, ref or "HEAD")
    except GitError as error:
        # A server can name only whole hashes, and one that serves plain files cannot cut the history short.
        if error.field == "ref" and HASH.fullmatch(ref):
            fetch("--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            return git("rev-parse", "--verify", f"{ref}^{{commit}}").decode().strip()
        if "does not support shallow" not in str(error):
            raise
        fetch("--", url, ref or "HEAD")
    return git("rev-parse", "FETCH_HEAD^{commit}").decode().strip()


def _environment(url: str) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PRIMER_")}
    with suppress(ValueError):
        if is_exempt_from_proxy(url):
            # git reads no port in NO_PROXY, and an older one no network.
            environment["no_proxy"] = environment["NO_PROXY"] = "*"
    return environment | GIT_ENVIRONMENT


def _git(repository: str, environment: dict[str, str], *arguments: str) -> bytes:
    try:
        return subprocess.run(
            ["git", f"--git-dir={repository}", *GIT_OPTIONS, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            # With no terminal, ssh cannot wait for a password.
            start_new_session=True,
            timeout=GIT_SECONDS,
            check=True,
        ).stdout
    except FileNotFoundError:
        problem = GitError("git is not installed on the worker.", "source")
    except subprocess.TimeoutExpired:
        problem = GitError(f"git did not finish within {GIT_SECONDS} s.", "source")
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")[:500]
        if arguments[0] == "ls-tree":
            problem = GitError("The repository has no such folder at this ref.", "path")
        elif arguments[0] == "rev-parse":
            problem = GitError("This names no commit of the repository, or more than one.", "ref")
        else:
            problem = GitError(f"git says: {said}", "ref" if re.search("(remote|our) ref", said) else "source")
    raise problem
