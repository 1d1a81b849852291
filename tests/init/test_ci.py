"""What `init` makes of a CI definition. Real files in a real repository, and nothing of the project's is run."""

import json
import subprocess
import textwrap
import time

import pytest

from towpath.commands.init.ci.expressions import filled, holds
from towpath.commands.init.ci.job import UNKNOWN
from towpath.commands.init.guess import guess
from towpath.git import Repo

CI = ".github/workflows/ci.yml"
VITEST = '--reporter=default --reporter=junit --outputFile.junit="$TOWPATH_TEST_REPORT"'
VENV = ". .venv/bin/activate"
GO = "go test -json ${TOWPATH_TESTS:-./...}"


def package(**scripts):
    return json.dumps({"scripts": scripts, "devDependencies": {"a": "1"}})


def workflow(*steps, **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    return json.dumps({"on": "push", "jobs": {"test": {"runs-on": "ubuntu-latest", **job, "steps": steps}}})


@pytest.fixture
def guessed(repo):
    def make(files):
        for name, text in files.items():
            (repo.root / name).parent.mkdir(parents=True, exist_ok=True)
            (repo.root / name).write_text(textwrap.dedent(text))
        return guess(Repo.find(repo.root), None)

    return make


@pytest.mark.parametrize("forge", ["github", "gitea", "forgejo"])
def test_the_build_goes_into_the_check_and_what_suits_only_ci_is_named(guessed, forge):
    text = """
        on: [push, pull_request]
        jobs:
          lint:
            steps: [{run: npm ci}, {run: npm run lint}]
          windows:
            runs-on: windows-latest
            steps: [{run: npm test}]
          ci:
            steps:
              - uses: actions/checkout@v4
              - run: |
                  sudo apt-get install -y libvips  # for images
                  npm ci
                  echo "installed; go on"
              - run: npm run lint && npm run build
              - run: node seed.js ${{ secrets.KEY }}
              - run: npm test 2>&1 | tee log
              - run: npm run ship
        """
    scripts = package(build="tsc", test="vitest run", lint="eslint .", ship="npm publish")
    found = guessed({f".{forge}/workflows/ci.yml": text, "package.json": scripts})
    assert found.settings == {"setup": "npm ci", "check": f"npm run build && npm test -- {VITEST} $TOWPATH_TESTS"}
    assert {each.source for each in found.sources} == {f".{forge}/workflows/ci.yml, job ci"}
    assert found.left_out == [
        "`sudo apt-get install -y libvips`: it needs root",
        "`npm run lint`: it is no test, and the tests do not need it",
        "`node seed.js ${{…}}`: it needs a value that only CI has",
        "`npm run ship`: it uploads, publishes or deploys",
        "other jobs that test: windows (ci.yml)",
    ]


@pytest.mark.parametrize(
    "command",
    [
        "git config --global user.name CI",
        "poetry config virtualenvs.create false",
        "npm install -g yarn",
        "curl -sSL https://example.invalid/install | sh",
        "rm -rf ~/.cache",
        "rm -rf /usr/share/dotnet",
        "cd .. && rm -rf other",
        "cd /opt && make",
        "echo x >> ~/.bashrc",
        'echo x >> "$HOME/.npmrc"',
        "rm -rf $UNSET/",
        "docker compose up -d",
        "node server.js &",
        "./prepare.sh",
        "make deploy",
        "if true; then sudo make install; fi",
        "cp a $RUNNER_TEMP/a",
    ],
)
def test_nothing_that_reaches_beyond_the_checkout_is_taken(guessed, command):
    found = guessed({CI: workflow(command, "go test ./..."), "prepare.sh": "set -e\nsudo sysctl x=1\n"})
    assert found.settings == {"check": GO} and found.left_out


@pytest.mark.parametrize(
    ("steps", "setup", "check"),
    [
        (
            ["python -m pip install -U pip", "pip install '.[test]'", "pytest --junitxml=out.xml || true"],
            f"python3 -m venv .venv && {VENV} && pip install -e '.[test]'",
            f"{VENV} && pytest",
        ),
        (
            ["if [ -f r.txt ]; then pip install -r r.txt; fi", "python -m unittest discover -s t"],
            f"python3 -m venv .venv && {VENV} && sh -ec 'if [ -f r.txt ]; then pip install -r r.txt; fi'"
            " && pip install pytest",
            f"{VENV} && python -m pytest -o 'python_files=test*.py' t",
        ),
        (["uv sync --python 3.9 --all-extras", "uv run pytest"], "uv sync --all-extras", "uv run pytest"),
        (["poetry run pytest"], "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", "poetry run pytest"),
        (
            ["pip install tox", "tox -e py39 -- -q"],
            f"python3 -m venv .venv && {VENV} && pip install tox",
            f"{VENV} && tox -e py -x testenv.pass_env+=PYTEST_ADDOPTS -- -q",
        ),
        (["cargo +1.70 test --verbose --all-features -- --nocapture"], None, "cargo test --all-features"),
        (["cargo nextest run --workspace --profile ci"], None, "cargo test --workspace"),
        ([{"uses": "actions-rs/cargo@v1", "with": {"command": "test", "args": "--all"}}], None, "cargo test --all"),
        (["go generate ./...", "gotestsum --format dots -- ./..."], None, f"go generate ./... && {GO}"),
        (["./make.sh", "go test ./..."], None, f"bash ./make.sh && {GO}"),
        (["make test"], None, 'GOFLAGS="$GOFLAGS -json" make test'),
    ],
)
def test_each_runner_is_asked_for_its_results(guessed, steps, setup, check):
    found = guessed(
        {
            CI: workflow(*steps),
            "tox.ini": "[tox]",
            "make.sh": "touch a{1,2}",
            "Makefile": "GO ?= go\ntest:\n\t@$(GO) test ./...\n",
        }
    )
    assert (found.settings.get("setup"), found.settings["check"]) == (setup, check)


def test_a_matrix_gives_one_platform_and_every_package(guessed):
    matrix = {"os": ["windows-latest", "ubuntu-latest"], "go": ["1.9", "1.21"], "dir": ["api", "it's"]}
    steps = [
        {"if": "matrix.go == '1.9'", "run": "make old"},
        {"if": "${{ !startsWith(matrix.os, 'ubuntu') }}", "run": "make windows"},
        {"run": "go test ./...", "working-directory": "${{ matrix.dir }}", "env": {"N": "$(x)", "M": "a; b"}},
    ]
    found = guessed({CI: workflow(*steps, strategy={"matrix": matrix})})
    each = "export M='a; b' && go test -json ./...)"
    assert found.settings["check"] == f"(cd api && {each} && (cd 'it'\"'\"'s' && {each}"


def test_shards_become_the_whole_suite(guessed):
    text = workflow("npx vitest --shard=${{ matrix.shard }}/2", strategy={"matrix": {"shard": ["1", "2"]}})
    assert guessed({CI: text}).settings["check"] == f"npx vitest {VITEST} $TOWPATH_TESTS"


def test_a_job_for_each_part_of_a_monorepo_is_taken_with_what_it_calls(guessed):
    text = """
        on: pull_request
        jobs:
          api: {uses: ./.github/workflows/go.yml, with: {folder: api}}
          build:
            steps: [{run: cd web && npm run build}]
          web:
            needs: build
            steps:
              - uses: ./.github/actions/install
              - uses: actions/download-artifact@v4
              - {run: npm test, working-directory: web}
          e2e:
            steps: [{run: cd e2e && pytest}]
        """
    called = """
        on: {workflow_call: {inputs: {folder: {default: .}}}}
        jobs:
          test:
            defaults: {run: {working-directory: "${{ inputs.folder }}"}}
            steps: [{run: go test ./...}]
        """
    action = "runs: {using: composite, steps: [{run: npm ci, shell: bash, working-directory: web}]}"
    files = {".github/workflows/go.yml": called, ".github/actions/install/action.yml": action}
    found = guessed({CI: text, **files, "web/package.json": package(build="tsc", test="jest")})
    assert found.settings == {
        "setup": "cd web && npm ci",
        "check": "(cd api && go test -json ./...) && "
        '(cd web && npm run build && npm test -- --json --outputFile="$TOWPATH_TEST_REPORT.2")',
    }


def test_the_plain_job_is_taken_before_one_that_tests_a_variant(guessed):
    probes = "echo v=$(node -p 1)\nnpm -s ls || rm -rf node_modules"
    branches = "if [ -e .nycrc ]; then\n  npm run covered\nelse\n  npm test\nfi"
    checkout = {"uses": "actions/checkout@v4", "with": {"path": "src/${{ github.repository }}"}}
    there = {"run": {"working-directory": "src/${{ github.repository }}"}}
    files = {
        ".github/workflows/a.yml": workflow("sed -i s/src/dist/ test/a.js", "npm test"),
        CI: workflow(checkout, probes, branches, defaults=there),
        "package.json": package(test="mocha", covered="nyc --all npm test"),
    }
    check = guessed(files).settings["check"]
    assert check.startswith("sh -ec 'if ") and check.count("npm test -- --reporter xunit") == 2


def test_gitlab(guessed):
    text = """
        .base: &base
          before_script: [pip install -r r.txt]
        .built:
          <<: *base
          script: [python generate.py]
        unit:
          extends: .built
          variables: {MODE: fast}
          services: [postgres]
          script: [!reference [.built, script], pytest]
        """
    found = guessed({".gitlab-ci.yml": text})
    assert found.settings["check"] == f"{VENV} && export MODE=fast && python generate.py && pytest"
    assert found.settings["setup"].endswith("pip install -r r.txt") and "start postgres yourself" in found.left_out[0]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 10))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (CI, "jobs:\n  a: [\n", "is not valid YAML on line 3"),
        (CI, "- a list", "has no table of jobs"),
        (CI, "jobs: " + "[" * 5000, "nests too deeply"),
        (CI, "#" * 600_000, "too large"),
        (CI, "jobs: {a: {steps: [1, {run: [x]}], strategy: {matrix: {a: []}}}, b: c}", "No job"),
        (CI, "jobs: {a: {uses: ./.github/workflows/ci.yml}}", "No job"),
        (CI, "on: push\njobs: {a: {uses: other/shared/.github/workflows/t.yml@v1}}", "another repository"),
        (".gitlab-ci.yml", BOMB + "test: {script: *a9}", "too many steps"),
    ],
    ids=range(8),
)
def test_a_broken_workflow_gives_a_remark_and_the_ordinary_guess(guessed, name, text, cause):
    found = guessed({name: text, "go.mod": ""})
    assert found.settings == {"check": GO} and found.sources[0].source == "go.mod"
    assert name in found.warnings[0] and cause in found.warnings[0]


@pytest.mark.parametrize(
    "script", ["uv run " + "-a b " * 900, "npm " + "-a " * 1500, "'" + "<<a " * 20_000], ids=range(3)
)
def test_an_odd_script_is_read_quickly(guessed, script):
    began = time.process_time()
    assert guessed({CI: workflow(script, "go test ./...")}).settings["check"].endswith(GO)
    assert time.process_time() - began < 5


def test_what_only_ci_knows_is_never_made_up():
    known = {"matrix.v": "20"}
    assert filled("${{ matrix.v >= 9 && 'new' || 'old' }} ${{ format('v{0}', matrix.v) }}", known) == "new v20"
    assert filled("${{ secrets.A || 'x' }}", known) == filled("${{ (( }}", known) == UNKNOWN
    assert [holds(each, known) for each in ("vars.A && matrix.v == 18", "vars.A", "failure()")] == [False, None, False]


def test_lock_files_are_regenerated_beside_their_manifests(guessed):
    names = ["uv.lock", "pyproject.toml", "my web/package-lock.json", "my web/package.json", "stray/go.sum"]
    found = guessed(dict.fromkeys([*names, "tests/x/Cargo.lock", "tests/x/Cargo.toml"], ""))
    assert found.settings["merge"]["regenerate"] == {
        "my web/package-lock.json": "cd './my web' && (npm install --package-lock-only --ignore-scripts)",
        "uv.lock": "uv lock",
    }


@pytest.mark.parametrize("step", ["make test 2>&1 | tail -50", "make test || echo failed=1 >>status.txt"])
def test_a_check_fails_where_the_tests_do(repo, guessed, step):
    check = guessed({CI: workflow(step), "Makefile": "test:\n\tfalse\n"}).settings["check"]
    assert "make test" in check and subprocess.run(check, shell=True, cwd=repo.root, capture_output=True).returncode


def test_a_step_that_generates_types_is_kept(guessed):
    scripts = package(test="node --test", **{"generate:types": "node gen.js"})
    found = guessed({CI: workflow("npm ci", "npm run generate:types", "npm test"), "package.json": scripts})
    assert found.settings["check"].startswith("npm run generate:types && ")
