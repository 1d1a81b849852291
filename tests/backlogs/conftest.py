import json
import os

import pytest
from click.testing import CliRunner
from support.backlogs import write

from towpath.cli.main import towpath


@pytest.fixture
def add(repo, monkeypatch):
    """`towpath add --json` in this process. It writes the files first, and names the first unless told what to."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(repo.root)
    repo.configure()

    def add(files, *args, source=None, stdin=None):
        write(repo.root, files)
        args = ["add", "--from", source or next(iter(files)), "--json", *args]
        return json.loads(CliRunner().invoke(towpath, args, input=stdin, catch_exceptions=False).stdout)

    return add


@pytest.fixture
def preview(add):
    def preview(files, *args, **options):
        result = add(files, "--dry-run", *args, **options)
        result["by_id"] = {ticket["id"]: ticket for ticket in result["tickets"]}
        result["after"] = {ticket["id"]: ticket["after"] for ticket in result["tickets"]}
        return result

    return preview
