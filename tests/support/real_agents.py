"""A test repository with the real Claude Code, Codex and Gemini CLI, whose only model is the scripted one.

Import the `real` fixture into a conftest.py, and mark the tests `real_agents`.
"""

import ctypes
import fcntl
import json
import os
import shutil
import socket
import struct
import sys
import tempfile
from contextlib import contextmanager, suppress
from importlib import resources
from pathlib import Path

import psutil
import pytest
import tomlkit

from support.repo import SHORT, TestRepo
from support.scripted_model import ScriptedModel

PROGRAMS = Path(__file__).parents[2] / ".tools/node_modules/.bin"
KINDS = ("claude", "codex")
_CLONE_NEWNET, _SIOCSIFFLAGS, _IFF_UP = 0x40000000, 0x8914, 1


def require(is_there, complaint):
    """A developer's machine may lack a program. CI may not, or these tests would rot unseen."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"REAL AGENTS NOT TESTED: {complaint}")


@contextmanager
def only_loopback():
    """`unshare -n` for this thread, and so for the threads and processes that it starts, where that is permitted."""
    if sys.platform != "linux":
        yield
        return
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(_CLONE_NEWNET) != 0:
            yield
            return
        try:
            with socket.socket() as handle:
                fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
            yield
        finally:
            assert libc.setns(before.fileno(), _CLONE_NEWNET) == 0


class RealAgentRepo(TestRepo):
    def __init__(self, folder, model):
        super().__init__(folder)
        self.model = model
        programs = self.folder / "bin"
        programs.mkdir()
        for name, target in {**{kind: PROGRAMS / kind for kind in KINDS}, "node": shutil.which("node")}.items():
            (programs / name).symlink_to(target)
        self.env |= {
            "PATH": f"{programs}{os.pathsep}{self.env['PATH']}",
            "SHELL": "/bin/bash",
            "XDG_RUNTIME_DIR": self.env["TMPDIR"],
            "ANTHROPIC_API_KEY": "dummy-key",
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "CODEX_API_KEY": "dummy-key",
        }
        provider = {"name": "scripted", "base_url": f"{model.url}/v1", "env_key": "CODEX_API_KEY"}
        config = {
            "model_provider": "scripted",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "features": {"plugins": False, "apps": False},
            "model_providers": {"scripted": {**provider, "wire_api": "responses"}},
        }
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(tomlkit.dumps(config))

    def install_gemini(self):
        require((PROGRAMS / "gemini").exists(), "Gemini CLI is not installed. Run `make .tools/installed`.")
        (self.folder / "bin/gemini").symlink_to(PROGRAMS / "gemini")
        self.env |= {"GEMINI_API_KEY": "dummy-key", "GOOGLE_GEMINI_BASE_URL": self.model.url}
        self.env["GEMINI_CLI_NO_RELAUNCH"] = "true"  # or it starts twice, to give itself a larger heap
        config = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-2.5-pro"},  # or a routing model is asked first
        }
        (self.home / ".gemini").mkdir()
        (self.home / ".gemini/settings.json").write_text(json.dumps(config))

    def use_subscription(self):
        """Claude Code says when a limit ends only to a subscriber."""
        self.env["CLAUDE_CODE_OAUTH_TOKEN"] = self.env.pop("ANTHROPIC_API_KEY")

    def employ(self, kind, agent=None, *, stages=SHORT, **settings):
        """Write a towpath.toml with one real agent, named for its kind, and queue the ticket `a`."""
        agents = {kind: {"kind": kind, **(agent or {})}, **settings.pop("agents", {})}
        (self.root / "towpath.toml").write_text(tomlkit.dumps({"stages": stages, **settings, "agents": agents}))
        self.add("a")

    def at(self, stage, *steps):
        """Script the next session of a stage, which is known by the first line of its prompt."""
        template = resources.files("towpath.prompts").joinpath(f"{stage}.md").read_text()
        return self.model.script(template.splitlines()[0].split("$")[0], *steps)

    def programs(self):
        """The running processes of Claude Code and Codex themselves."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                if Path(process.exe()).stem in KINDS:
                    found.append(process)
        return found

    def log(self, ticket="a"):
        return self.cli("logs", ticket).stdout


@pytest.fixture
def real():
    require(
        shutil.which("node") and all((PROGRAMS / kind).exists() for kind in KINDS),
        "Claude Code and Codex are not installed. Install npm and run `make .tools/installed`.",
    )
    # Both sandboxes leave the system's temporary folder writable, and Codex will not keep its home there.
    with (
        tempfile.TemporaryDirectory(prefix="repo-", dir="/var/tmp") as folder,
        only_loopback(),
        ScriptedModel() as model,
    ):
        repo = RealAgentRepo(folder, model)
        yield repo
        repo.kill_everything()
