"""A whole install as real processes on loopback, each of which can be killed, frozen and started again.

with Stack(workers=2) as stack:  # PostgreSQL, Redis, a server and two workers
    stack.admin.api.get("agents/")
    stack.workers[0].kill()

`Stack(workers=0)` is the embedded mode: one `primer serve` on SQLite. Nothing here needs Django to be set up.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from tests.support.waiting import eventually

PYTHON = sys.executable
PRIMER = [sys.executable, "-m", "primer_site"]
START_SECONDS = 90
PASSWORD = "correct horse battery"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    found = shutil.which(name) or (debian and str(debian[-1]))
    assert found, f"{name} is not installed."
    return found


def log_in(browser, name="admin"):
    """As a `Stack.client`, on an httpx client whose base is the server."""
    csrf = browser.get("/login/").cookies["csrftoken"]
    browser.post("/login/", data={"username": name, "password": PASSWORD, "csrfmiddlewaretoken": csrf})


class Process:
    """It is ready once it has printed `ready`. All that it prints, over all its lives, is in `log`."""

    def __init__(self, command, log, ready, **options):
        self.command, self.log, self.ready, self.options = command, log, ready.encode(), options
        self.child, self.log_start = None, 0

    @property
    def pid(self):
        return self.child.pid

    @property
    def alive(self):
        return self.child is not None and self.child.poll() is None

    def start(self, wait=True):
        assert not self.alive
        with self.log.open("ab") as log:
            self.log_start = log.tell()
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.child = subprocess.Popen(self.command, **streams, **self.options)
        if wait:
            self.wait_until_ready()

    def is_ready(self):
        assert self.alive, f"{self.log.stem} has exited:\n{self.log.read_text()[-3000:]}"
        return self.ready in self.log.read_bytes()[self.log_start :]

    def wait_until_ready(self):
        eventually(self.is_ready, START_SECONDS)

    def kill(self):
        self.child.kill()
        self.child.wait()

    def freeze(self):
        self.child.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.child.send_signal(signal.SIGCONT)

    def terminate(self):
        self.child.terminate()

    def exit_status(self):
        return self.child.wait(timeout=60)

    def restart(self, wait=True):
        """After a `kill -9`."""
        self.kill()
        self.start(wait)


class Postgres(Process):
    def __init__(self, folder, durable):
        data, port = folder / "postgres", free_port()
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"
        data.mkdir(mode=0o700)
        options = {"cwd": data, "env": os.environ | {"LC_ALL": "C"}}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            folder.chmod(0o711)
            shutil.chown(data, "postgres")
            options |= {"user": "postgres", "extra_groups": []}
        initdb = [program("initdb"), "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-sync", data]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **options)
        command = [program("postgres"), "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        command += ["-c", f"fsync={'on' if durable else 'off'}"]
        super().__init__(command, folder / "postgres.log", "ready to accept connections", **options)

    def family(self):
        return [parent := psutil.Process(self.pid), *parent.children()] if self.alive else []

    def signal_family(self, number):
        """Each connection is a process of its own."""
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def kill(self):
        # SIGQUIT is PostgreSQL's own crash: nothing is flushed, and the next start replays the log. After a SIGKILL
        # its children would linger, and keep it from starting.
        self.thaw()
        self.child.send_signal(signal.SIGQUIT)
        self.child.wait()

    def freeze(self):
        self.signal_family(signal.SIGSTOP)

    def thaw(self):
        self.signal_family(signal.SIGCONT)

    def terminate(self):
        # On SIGTERM it would wait for its clients to leave.
        self.child.send_signal(signal.SIGINT)

    def query(self, sql, *parameters):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description else []


class Redis(Process):
    """It keeps nothing on disk, so it starts empty each time."""

    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        super().__init__(command, folder / "redis.log", "Ready to accept connections", cwd=folder)

    def ask(self, *command):
        with redis.Redis.from_url(self.url) as client:
            return client.execute_command(*command)


class Client:
    """A user's API client. It can stand in for a `Person` in `tests.support.lab`."""

    def __init__(self, server, token):
        self.server, self.token = server, token
        headers = {"Authorization": f"Bearer {token}"}
        self.api = httpx.Client(
            base_url=f"{server}/api/v1/", headers=headers, timeout=70, verify=False, trust_env=False
        )

    def create(self, path, **fields):
        response = self.api.post(path, json=fields)
        assert response.status_code == 201, response.text
        return response.json()


class Stack:
    """`settings` are more environment variables. `backup` is a file to restore first, and `dump` one of `pg_dump`.

    `durable` has PostgreSQL sync to disk, as a benchmark should.
    """

    def __init__(self, workers=2, servers=1, durable=False, backup=None, dump=None, **settings):
        self.worker_count, self.server_count, self.durable = workers, servers, durable
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("PRIMER_", "DJANGO_"))}
        self.env |= {"PRIMER_SEARCH_MODEL": ""} | settings
        self.backup, self.dump, self.cleanup = backup, dump, ExitStack()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.cleanup.close()
            raise
        return self

    def __exit__(self, *exception):
        self.cleanup.close()

    def start(self):
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="primer-stack-")))
        self.env.setdefault("PRIMER_DATA_DIR", str(self.folder / "data"))
        self.processes, self.urls = [], []
        if self.worker_count:
            self.postgres, self.redis = self.own(Postgres(self.folder, self.durable)), self.own(Redis(self.folder))
            self.env |= {"PRIMER_DATABASE_URL": self.postgres.url, "PRIMER_REDIS_URL": self.redis.url}
            self.revive()
        if self.dump:
            load = [program("psql"), "--quiet", "--set=ON_ERROR_STOP=1", f"--file={self.dump}", self.postgres.url]
            subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
        if self.backup:
            self.primer("restore", self.backup)
        self.servers = [self.new_server(number) for number in range(self.server_count)]
        self.workers = [self.new_worker(number) for number in range(self.worker_count)]
        self.server, self.url = self.servers[0], self.urls[0]
        self.revive()

    def new_server(self, number):
        self.urls.append(f"http://127.0.0.1:{(port := free_port())}")
        command = [*PRIMER, "serve", "--port", str(port)]
        return self.own(Process(command, self.folder / f"server{number}.log", "primer is at", env=self.env))

    def new_worker(self, number):
        log = self.folder / f"worker{number}.log"
        return self.own(Process([*PRIMER, "worker"], log, "primer worker is ready", env=self.env))

    def own(self, process):
        self.processes.append(process)
        self.cleanup.callback(lambda: process.alive and process.kill())
        return process

    def revive(self):
        """Start whatever is not running."""
        dead = [process for process in self.processes if not process.alive]
        for process in dead:
            process.start(wait=isinstance(process, Postgres | Redis))
        for process in dead:
            process.wait_until_ready()

    def primer(self, *arguments):
        """Run a command, and return what it printed."""
        env = self.env | {"PRIMER_PASSWORD": PASSWORD}
        return subprocess.run([*PRIMER, *arguments], env=env, check=True, text=True, stdout=subprocess.PIPE).stdout

    def client(self, name, role):
        """Both commands run in one process, since starting it is most of their cost."""
        commands = [["createuser", name, "--role", role], ["token", name]]
        program = f"from primer_site.cli import main\nfor each in {commands}: main(each, standalone_mode=False)"
        env = self.env | {"PRIMER_PASSWORD": PASSWORD}
        printed = subprocess.run([PYTHON, "-c", program], env=env, check=True, text=True, stdout=subprocess.PIPE).stdout
        client = Client(self.url, printed.split()[-1])
        self.cleanup.callback(client.api.close)
        return client

    @cached_property
    def admin(self):
        return self.client("admin", "admin")

    def logs(self):
        return "\n".join(f"--- {each.log.name}\n{each.log.read_text(errors='replace')}" for each in self.processes)
