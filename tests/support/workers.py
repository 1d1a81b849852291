"""A real Temporal server on loopback, and real workers, each with a folder and a home of its own."""

import os
import shutil
import socket
import subprocess
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.repo import GITCONFIG, TOWPATH, until

PROGRAM = Path(__file__).parents[2] / ".tools/temporal/bin/temporal"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, folder):
        if not PROGRAM.exists():
            complaint = "TEMPORAL NOT TESTED: install micromamba and run `make .tools/temporal/installed`."
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(complaint)
        self.folder = Path(folder)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None

    def start(self):
        options = ["--headless", "--ip", "127.0.0.1", "--port", str(self.port), "--db-filename", self.folder / "db"]
        with (self.folder / "server.log").open("wb") as log:
            self.process = subprocess.Popen(
                [PROGRAM, "server", "start-dev", *options], env={"HOME": str(self.folder)}, stdout=log, stderr=log
            )
        until(lambda: self.process.poll() is not None or f":{self.port}" in self.output)
        assert self.process.poll() is None, self.output
        return self

    @property
    def output(self):
        return (self.folder / "server.log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


class Worker:
    """Its agents find its name in $WORKER."""

    def __init__(self, pool, name, slots, options, env):
        repo = self.repo = pool.repo
        self.name, self.folder = name, repo.folder / name
        self.clone = self.folder / "dir/clone"
        self.env = {**repo.env, "HOME": str(self.folder), "WORKER": name, **env}
        self.argv = [TOWPATH, "worker", "--temporal", pool.server.address, "--remote", repo.remote]
        self.argv += ["--dir", self.folder / "dir", "--slots", str(slots), "--queue", pool.queue, *options]
        self.folder.mkdir()
        (self.folder / ".gitconfig").write_text(GITCONFIG)

    def start(self):
        with (self.repo.out / f"{self.name}-output").open("wb") as log:
            self.process = subprocess.Popen(
                self.argv, cwd=self.folder, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def ready(self):
        until(lambda: "is ready" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        return self

    @property
    def output(self):
        return self.repo.read(f"{self.name}-output")

    def processes(self):
        return self.repo.processes(WORKER=self.name)

    def pull_the_plug(self):
        """The machine is gone: every process on it, and its disk."""
        while found := self.processes():
            for process in found:
                with suppress(psutil.Error):
                    process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def worktrees(self):
        return [path.name for path in (self.folder / "dir/checkouts/tickets").glob("[!.]*")]


class WorkerPool:
    def __init__(self, repo, server):
        self.repo, self.server = repo, server
        self.queue = uuid.uuid4().hex

    def settings(self, **more):
        return {"address": self.server.address, "queue": self.queue, **more}

    def worker(self, name="one", slots=4, options=(), env=None):
        return Worker(self, name, slots, options, env or {}).start()

    def refs(self, under):
        pattern = f"refs/towpath/{under}"
        return self.repo.git("for-each-ref", "--format=%(refname)", pattern, cwd=self.repo.remote).split()


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def pool(repo, temporal):
    repo.add_remote()
    return WorkerPool(repo, temporal)
