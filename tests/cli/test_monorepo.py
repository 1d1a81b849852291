import json
import tomllib

import pytest

PACKAGE = json.dumps({"scripts": {"test": "node check.js"}, "dependencies": {"a": "1"}})


def written(repo, folder):
    said = repo.cli("init", cwd=repo.root / folder).stdout
    assert "You are in the package packages/web" in said and not (repo.root / "packages/web/towpath.toml").exists()
    settings = tomllib.loads((repo.root / "towpath.toml").read_text())
    return settings.get("setup"), settings["check"]


def test_init_in_a_package_of_a_workspace_installs_at_the_root_and_tests_the_package(repo):
    files = {"package.json": "{}", "pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "packages/web/src/a.js": ""}
    repo.commit({**files, "packages/web/package.json": PACKAGE})
    assert written(repo, "packages/web/src") == ("pnpm install --frozen-lockfile", "(cd packages/web && pnpm test)")


def test_init_in_a_package_that_stands_alone_keeps_the_roots_check_too(repo):
    repo.commit({"Makefile": "test:\n\ttrue\n", "packages/web/package.json": PACKAGE})
    expected = ("(cd packages/web && npm install)", "make test && (cd packages/web && npm test)")
    assert written(repo, "packages/web") == expected


def test_writes_are_from_the_root_unless_they_say_otherwise(repo):
    repo.commit({"web/src/a.js": "", "web/README.md": "", "docs/a.md": ""})
    here = {"cwd": repo.root / "web"}
    patterns = ("./src/**", "../docs/", "docs/*.md", "README.md", "/src/new.js", "new.txt", ".")
    repo.cli("add", "A", *(f"--writes={pattern}" for pattern in patterns), **here)
    assert repo.ticket("a")["writes"] == [
        "web/src/**",
        "docs",
        "docs/*.md",
        "README.md",
        "src/new.js",
        "new.txt",
        "web",
    ]
    for pattern in ("src/**", "src/new.js"):
        assert (
            f"Write it as web/{pattern}, or as ./{pattern}."
            in repo.cli("edit", "a", "--writes", pattern, expect=2, **here).stderr
        )
    repo.cli("edit", "a", "--writes", f"{repo.root}/new/x.js", **here)
    assert repo.ticket("a")["writes"] == ["new/x.js"]
    assert "not a path inside" in repo.cli("add", "B", "--writes", "../../x", expect=2, **here).stderr


@pytest.mark.parametrize(("command", "folder"), [("status", "web"), ("run", ""), ("doctor", ""), ("init", "")])
def test_a_towpath_toml_that_is_ignored_is_named(repo, command, folder):
    repo.commit({"web/towpath.toml": "slots = 1\n"})
    repo.configure()
    done = repo.cli(command, cwd=repo.root / folder, expect=None)
    assert f"{repo.root}/web/towpath.toml is ignored" in done.stdout + done.stderr
