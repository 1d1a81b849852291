"""A real repository, a real `towpath`, and shell scripts as agents, cut off from the machine's own settings.

Every process gets an environment built from nothing, so no credential of this machine can reach an agent.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import tomlkit

from support import forked

TOWPATH = str(Path(sys.executable).with_name("towpath"))
GITCONFIG = """[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
[protocol "file"]
allow = always
"""
NEWEST_GIT = Path(__file__).parents[2] / ".tools/git/bin/git"
NEWEST_FORMATS = (
    "[init]\ndefaultRefFormat = reftable\ndefaultObjectFormat = sha256\n[worktree]\nuseRelativePaths = true\n"
)
# What every agent script can use. $T is the ticket, $N the attempt, and $OUT a folder that the test can read.
PRELUDE = """#!/bin/bash
T=$TOWPATH_TICKET STAGE=$TOWPATH_STAGE N=$TOWPATH_ATTEMPT
cat >"$OUT/prompt-$T-$STAGE-$N"
echo "$T $STAGE" >>"$OUT/starts"
result() { echo "$1" >"$TOWPATH_RESULT"; }
pass() { result '{"verdict": "pass"}'; }
fail() { result "{\\"verdict\\": \\"fail\\", \\"findings\\": [\\"$1\\"]}"; }
hold() { "$OUT/../hold" "$1"; }
"""
# `hold NAME` says that it has arrived, then waits until the test calls `release(NAME)`.
HOLD = """#!/bin/sh
touch "$OUT/at-$1"
until [ -e "$OUT/go-$1" ]; do sleep 0.05; done
"""
SHORT = ["claim", "build", "merge"]
REVIEWED = ["claim", "build", "code-review", "merge"]
WRITE_OWN_FILE = 'echo "$T" >"$T.txt"'


def until(condition, timeout=90):
    """A condition that starts a process is asked less often, to leave the cores to what is awaited."""
    deadline = (asked_at := time.monotonic()) + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02 + min(0.5, time.monotonic() - asked_at))
        asked_at = time.monotonic()
    return value


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class TestRepo:
    __test__ = False
    common = {}  # variables for every repository of this session

    def __init__(self, folder, *, newest_git=False):
        """`make newest-git` asks for that everywhere."""
        newest_git = newest_git or bool(os.environ.get("NEWEST_GIT"))
        self.folder = Path(folder).resolve()
        self.root = self.folder / "repo"
        self.remote = self.folder / "remote.git"
        self.out = self.folder / "out"
        self.home = self.folder / "home"
        for path in (self.root, self.out, self.home, self.folder / "tmp"):
            path.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(GITCONFIG + NEWEST_FORMATS * newest_git)
        self.env = {
            "PATH": os.pathsep.join([str(Path(TOWPATH).parent), *system_path()]),
            "HOME": str(self.home),
            "TMPDIR": str(self.folder / "tmp"),
            "XDG_CACHE_HOME": str(Path(sys.prefix, "test-cache")),  # shared, as the scanner's rules are slow to compile
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "OUT": str(self.out),
            **self.common,
        }
        if newest_git:
            (self.folder / "newest").mkdir()
            (self.folder / "newest/git").symlink_to(NEWEST_GIT)
            self.env["PATH"] = f"{self.folder / 'newest'}{os.pathsep}{self.env['PATH']}"
        self.hold = self.script("hold", HOLD)
        self.git("init", "-q")
        self.commit({"README.md": "A project.\n"}, "Begin")

    def load_own_scanner(self):
        for name in self.common:
            del self.env[name]

    def script(self, name, text):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o755)
        return str(path)

    def sh(self, script, cwd=None):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=cwd or self.root, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *args], cwd=cwd or self.root, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="A person's commit", cwd=None):
        for name, text in files.items():
            path = Path(cwd or self.root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)
        self.git("add", "--", *files, cwd=cwd)
        self.git("commit", "-qm", message, cwd=cwd)
        return self.git("rev-parse", "HEAD", cwd=cwd)

    def add_remote(self):
        self.git("init", "-q", "--bare", str(self.remote))
        self.git("remote", "add", "origin", str(self.remote))
        self.git("push", "-qu", "origin", "main")
        self.git("remote", "set-head", "origin", "main")

    def clone(self, name="other"):
        self.git("clone", "-q", str(self.remote), str(self.folder / name), cwd=self.folder)
        return self.folder / name

    def agent(self, script, name="agent", **settings):
        """An `[agents.NAME]` table for a shell script."""
        return {"kind": "command", "command": self.script(name, PRELUDE + script), "vendor": name, **settings}

    def configure(self, build=WRITE_OWN_FILE, *, review=None, arm=None, stages=None, scripts=None, **settings):
        """Write towpath.toml. `scripts` maps further stages to what the first agent does in them."""
        by_stage = {"build": build, "code-review": review or "pass", **(scripts or {})}
        cases = "".join(f"{stage})\n{script}\n;;\n" for stage, script in by_stage.items())
        agents = {"agent": self.agent(f"case $STAGE in\n{cases}esac\n"), **settings.pop("agents", {})}
        stage = settings.pop("stage", {})
        if arm:
            agents["other"] = self.agent(arm, "other")
            stage = {"arm": {"agent": "other"}, **stage}
        stages = stages or [*(REVIEWED if review else SHORT)[:-1], *["arm"] * bool(arm), "merge"]
        document = {"stages": stages, **settings, "agents": agents, "stage": stage}
        (self.root / "towpath.toml").write_text(tomlkit.dumps(document))

    def cli(self, *args, expect=0, cwd=None, env=None, stdin=""):
        argv, cwd = [TOWPATH, *map(str, args)], cwd or self.root
        is_plain = self.common and self.common.items() <= self.env.items() and not (env or stdin)
        if is_plain and args and args[0] in forked.COMMANDS and "-" not in args:
            done = forked.run(argv, cwd, self.env)
        else:
            env = {**self.env, **(env or {})}
            done = subprocess.run(argv, cwd=cwd, env=env, input=stdin, capture_output=True, text=True)
        assert "Traceback" not in done.stderr and "has a bug" not in done.stderr, done.stderr
        assert expect in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self.cli(*args, "--json", **options).stdout)

    def add(self, *ids, writes=None, **options):
        """Tickets that each own the file ID.txt, unless `writes` says otherwise."""
        for name in ids:
            patterns = [f"{name}.txt"] if writes is None else writes
            flags = [word for key, value in options.items() for word in (f"--{key}", value)]
            self.cli("add", f"Ticket {name}", "--id", name, *(f"--writes={pattern}" for pattern in patterns), *flags)

    def add_many(self, number):
        folder = self.folder / "tickets"
        folder.mkdir()
        names = [f"t{place:02}" for place in range(number)]
        for name in names:
            (folder / f"{name}.md").write_text(f"---\nwrites: {name}.txt\n---\n# Ticket {name}\n")
        self.cli("add", "--from", folder)
        return names

    def run(self, *args, expect=0, **options):
        return self.cli("run", *args, expect=expect, **options)

    def start(self, *args, command="run"):
        """`towpath run` in the background, in a session of its own."""
        with (self.out / "engine-output").open("ab") as output:
            return subprocess.Popen(
                [TOWPATH, command, *args],
                cwd=self.root,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def finish(self, engine, expect=0):
        with suppress(subprocess.TimeoutExpired):
            engine.wait(150)
        assert engine.returncode == expect, self.read("engine-output") + self.cli("status", expect=None).stdout

    def kill(self, engine):
        with suppress(ProcessLookupError):
            os.killpg(engine.pid, signal.SIGKILL)
        engine.wait()

    def reached(self, *names):
        until(lambda: all((self.out / f"at-{name}").exists() for name in names))

    def release(self, *names):
        for name in names:
            (self.out / f"go-{name}").touch()

    def read(self, name):
        return (self.out / name).read_text() if (self.out / name).exists() else ""

    def prompt(self, ticket, stage="build", attempt=1):
        return (self.out / f"prompt-{ticket}-{stage}-{attempt}").read_text()

    def starts(self, ticket=None):
        """Every agent start as "TICKET STAGE", or the stages of one ticket."""
        lines = self.read("starts").splitlines()
        return lines if ticket is None else [line.split()[1] for line in lines if line.split()[0] == ticket]

    def ticket(self, name):
        return next(row for row in self.json("status")["tickets"] if row["id"] == name)

    def until_state(self, name, state):
        return until(lambda: (row := self.ticket(name))["state"] == state and row)

    def landed(self, cwd=None):
        """The tickets on main, oldest first, read from git."""
        return self.git(
            "log", "--reverse", "--format=%(trailers:key=Towpath-Ticket,valueonly)", "main", cwd=cwd
        ).split()

    def on_main(self, path, cwd=None):
        return self.git("show", f"main:{path}", cwd=cwd)

    def files(self, ref="main", cwd=None):
        return self.git("ls-tree", "-r", "--name-only", ref, cwd=cwd).splitlines()

    def processes(self, **variables):
        """Those started for this test repository, known by the variable that only they inherit."""
        found, marks = [], {"OUT": str(self.out), **variables}
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if marks.items() <= process.environ().items():
                    found.append(process)
        return found

    def kill_everything(self):
        while found := self.processes():
            for process in found:
                with suppress(psutil.Error):
                    process.suspend()
            for process in found:
                with suppress(psutil.Error):
                    process.kill()


def system_path():
    """The folders of git and the basic tools, and not of any agent program that the developer has installed."""
    return list(dict.fromkeys([str(Path(shutil.which("git")).parent), "/usr/bin", "/bin"]))
