"""The one way to run git: always in a repository that primer has just made, so that no hook or filter runs."""

import base64
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

from primer_site.core.outbound.children import inherited_environment
from primer_site.core.outbound.settings import is_exempt_from_proxy

GIT_SECONDS = 60
# A scheme, or ssh's user@host:path.
GIT_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")

HASH = re.compile(r"[0-9a-f]{7,64}")
GIT_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "LC_ALL": "C"}
# So that git's own helpers also give up.
GIT_OPTIONS = ["-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={GIT_SECONDS}"]
# So that nothing of git's goes on in a folder after the command has ended.
GIT_OPTIONS += ["-c", "maintenance.auto=false", "-c", "gc.auto=0"]

# For work on files of our own, which the host's settings must not change.
NO_SETTINGS = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_ATTR_NOSYSTEM": "1", "LC_ALL": "C"}
# These win over any .gitattributes, so that each file has the bytes that are committed.
NO_CONVERSIONS = "* -text -eol -filter -ident -working-tree-encoding\n"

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


def new_repository(path: Path, work_tree: Path | None = None, seconds: float = GIT_SECONDS) -> Git:
    """An empty one, and a way to run git in it. Nobody else may be able to write to either folder."""
    environment = NO_SETTINGS | {"PATH": os.environ.get("PATH", os.defpath)}
    if work_tree:
        environment["GIT_WORK_TREE"] = str(work_tree)
    git = partial(_git, str(path), environment, seconds=seconds, folder=work_tree)
    git("init", "--template=", *([] if work_tree else ["--bare"]))
    (path / "info").mkdir()
    (path / "info" / "attributes").write_text(NO_CONVERSIONS)
    return git


def fetch_into(path: Path, url: str, ref: str, token: str, depth: int, seconds: float) -> str:
    """Gives the hash of the ref's commit. Neither the URL nor the token is left in the repository."""
    git = partial(_git, str(path), _environment(url) | _login(url, token), seconds=seconds)
    try:
        commit = _fetch_commit(git, url, ref, depth)
    except GitError as error:
        said = str(error).replace(token, "[token]") if token else str(error)
        if re.search(r"error: 30\d", said):
            said += ". A token does not follow a redirect, so give the repository's final URL."
        elif "could not read Username" in said:
            said = "The server refused the token." if token else "The server asks for a login. Give it a token."
        raise GitError(said, error.field) from None
    (path / "FETCH_HEAD").unlink(missing_ok=True)
    return commit


def _login(url: str, token: str) -> dict[str, str]:
    """In the environment, since other users of the host can read a command's arguments."""
    if not (token and url.startswith(("https://", "http://"))):
        return {}
    login = base64.b64encode((token if ":" in token else f"x-access-token:{token}").encode()).decode()
    # After a redirect, git would send the header to the new host.
    options = {"http.extraHeader": f"Authorization: Basic {login}", "http.followRedirects": "false"}
    # Or else a refused token would be followed by the host's own login.
    options["credential.helper"] = ""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    environment = {"GIT_CONFIG_COUNT": str(first + len(options))}
    for number, (name, value) in enumerate(options.items(), first):
        environment |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return environment


def _fetch_commit(git: Git, url: str, ref: str, depth: int = 1) -> str:
    fetch = partial(git, "fetch", "--quiet", "--no-tags")
    try:
        fetch(f"--depth={depth}", "--", url, ref or "HEAD")
    except GitError as error:
        # A server can name only whole hashes, and one that serves plain files cannot cut the history short.
        if error.field == "ref" and HASH.fullmatch(ref):
            fetch("--", url, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
            return git("rev-parse", "--verify", f"{ref}^{{commit}}").decode().strip()
        if "does not support shallow" not in str(error):
            raise
        fetch("--", url, ref or "HEAD")
    return git("rev-parse", "FETCH_HEAD^{commit}").decode().strip()


def _environment(url: str) -> dict[str, str]:
    environment = inherited_environment()
    with suppress(ValueError):
        if is_exempt_from_proxy(url):
            # git reads no port in NO_PROXY, and an older one no network.
            environment["no_proxy"] = environment["NO_PROXY"] = "*"
    return environment | GIT_ENVIRONMENT


def _git(
    repository: str,
    environment: dict[str, str],
    *arguments: str,
    given: bytes = b"",
    seconds: float | None = None,
    folder: Path | None = None,
) -> bytes:
    seconds = seconds or GIT_SECONDS
    try:
        return subprocess.run(
            ["git", f"--git-dir={repository}", *GIT_OPTIONS, *arguments],
            env=environment,
            cwd=folder,
            input=given,
            capture_output=True,
            # With no terminal, ssh cannot wait for a password.
            start_new_session=True,
            timeout=seconds,
            check=True,
        ).stdout
    except FileNotFoundError:
        problem = GitError("git is not installed on the worker.", "source")
    except subprocess.TimeoutExpired:
        problem = GitError(f"git did not finish within {seconds:g} s.", "source")
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")[:500]
        if arguments[0] == "ls-tree":
            problem = GitError("The repository has no such folder at this ref.", "path")
        elif arguments[0] == "rev-parse":
            problem = GitError("This names no commit of the repository, or more than one.", "ref")
        else:
            problem = GitError(f"git says: {said}", "ref" if re.search("(remote|our) ref", said) else "source")
    raise problem
