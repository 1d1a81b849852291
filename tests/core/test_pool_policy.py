import pytest
from support.simulation import settings_from

from towpath.core import setup_inputs
from towpath.core.pool import Facts, choose


def place(name, *, busy=False, owner="", fits=True, since=60.0, session=False):
    return Facts(name, busy, owner, True, fits, since, 1.0, 11.0, bool(owner), session)


@pytest.mark.parametrize(
    ("places", "options", "choice"),
    [
        ([], {}, ("make", "")),
        ([place("held", owner="a"), place("free")], {}, ("reuse", "free")),
        ([place("held", owner="a", session=True), place("free")], {"prefer": "held"}, ("vacate", "held")),
        ([place("held", owner="a")], {}, ("vacate", "held")),
        ([place("landing", owner="a", since=0.1)], {}, ("wait", "")),
        ([place("held", owner="a", session=True)], {}, ("make", "")),
        (
            [place("old", owner="a", session=True), place("new", owner="b", session=True, since=9)],
            {},
            ("vacate", "old"),
        ),
        ([place("quick", busy=True, since=1)], {}, ("wait", "")),
        ([place("slow", busy=True, since=4)], {}, ("make", "")),
        ([], {"is_coming": True}, ("wait", "")),
        ([place("stale", fits=False, since=9000)], {}, ("make", "stale")),
        ([place("of another lock file", fits=False)], {}, ("make", "")),
    ],
)
def test_the_cheapest_way_to_a_checkout_is_chosen(places, options, choice):
    assert choose(places, 2, 0.0, **options) == choice


def test_nobody_waits_for_ever_beside_checkouts_that_keep_changing_hands():
    assert choose([place("quick", busy=True, since=0)], 2, 12.0).action == "make"


@pytest.mark.parametrize(
    ("setup", "path", "is_input"),
    [
        ("uv sync", "packages/a/uv.lock", True),
        ("cd web && ./install.sh", "web/install.sh", True),
        ("cp -r config .env.d", "config/a.ini", True),
        ("cd packages/web && npm ci", "packages/web/src/a.ts", False),
        ("pip install -e packages/api", "packages/api/a.py", False),
        ("./install.sh ./libs/core", "libs/core/a.py", True),
        ("pip install -r reqs/dev.txt", "reqs/base.txt", True),
    ],
)
def test_inputs_are_inferred(setup, path, is_input):
    assert setup_inputs.are_among(settings_from(setup=setup), [path]) == is_input


@pytest.mark.parametrize(
    ("setup", "builds"),
    [
        ("npm ci && npm run build", True),
        ("python3 -m venv .venv && .venv/bin/pip install '.[test]'", True),
        ("pip install . pytest", True),
        ("make", True),
        ("npm ci && npm run codegen", True),
        ("uv sync && uv run manage.py migrate", True),
        ("pnpm i && buf generate", True),
        ("bundle && bin/rails db:prepare", True),
        ("pip install migrate.py", False),
        ("python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]' pytest", False),
        ("pip install -r requirements.txt build", False),
        ("pnpm install --frozen-lockfile", False),
        ("make install", False),
    ],
)
def test_a_setup_that_builds_is_known_by_its_words(setup, builds):
    assert setup_inputs.builds_from_sources(settings_from(setup=setup), setup, ["node_modules/"]) == builds
    assert not setup_inputs.builds_from_sources(settings_from(setup=setup, setup_inputs=["a"]), setup, ["dist/a"])


@pytest.mark.parametrize(
    ("setup", "made", "builds"),
    [
        ("npm ci", ["node_modules/", "src/api/schema.ts"], True),
        ("python3 tools/prepare.py", ["test.sqlite3"], True),
        ("uv sync", [".venv/", "a.egg-info/", "src/a/_version.py", "uv.lock"], False),
        ("pnpm install", ["node_modules/", "web/node_modules/", ".husky/_/h"], False),
        ('mkdir -p logs; echo "$(date) up" >logs/first 2>&1', ["logs/first"], False),
    ],
)
def test_or_by_what_it_leaves(setup, made, builds):
    assert setup_inputs.builds_from_sources(settings_from(setup=setup), setup, made) == builds
