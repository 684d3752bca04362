"""Reading one commit of a git repository. Nothing is checked out, so no hook or filter runs."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from primer_site.core.outbound.settings import is_exempt_from_proxy
from primer_site.harnesses import limits
from primer_site.harnesses.problems import HarnessError, Problem

HASH = re.compile(r"[0-9a-f]{7,64}")
GIT_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "LC_ALL": "C"}
# So that git's own helpers also give up.
GIT_OPTIONS = ["-c", "http.lowSpeedLimit=1", "-c", f"http.lowSpeedTime={limits.GIT_SECONDS}"]

Git = Callable[..., bytes]


@contextmanager
def fetched(url: str, ref: str) -> Iterator[tuple[Git, str]]:
    """A way to run git in a temporary repository that holds the ref's commit, and that commit's hash."""
    with tempfile.TemporaryDirectory(prefix="primer-harness-", ignore_cleanup_errors=True) as repository:
        git = partial(_git, repository, _environment(url))
        git("init", "--bare", "--template=")
        yield git, _fetch_commit(git, url, ref)


def _fetch_commit(git: Git, url: str, ref: str) -> str:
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
