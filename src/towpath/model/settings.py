"""towpath.toml, as types. `commands/settings/defaults.py` fills in what depends on other keys."""

import shlex
from typing import Annotated, Any, Literal

from msgspec import Meta

from towpath.model.record import Record

SETTINGS_FILE = "towpath.toml"
PROMPTS_FOLDER = ".towpath/prompts"

Command = str | tuple[str, ...]
Duration = Annotated[float, Meta(gt=0, title="duration")]
Size = Annotated[int, Meta(ge=0, title="size")]
Dollars = Annotated[float, Meta(ge=0)]
Count = Annotated[int, Meta(ge=1)]
DEFAULT_STAGES: dict[str, str] = {
    "claim": "claim",
    "brief": "brief",
    "build": "agent",
    "code-review": "review",
    "simplify": "agent",
    "arm": "review",
    "merge": "merge",
}
DEFAULT_APPEND_ONLY = (
    *(
        f"**/{name}{ending}"
        for name in ("CHANGELOG", "CHANGES", "HISTORY", "NEWS", "RELEASE_NOTES")
        for ending in ("", ".md", ".rst", ".txt")
    ),
    "**/.gitignore",
    "**/*.jsonl",
    "**/*.ndjson",
)
DEFAULT_TESTS = (
    *(f"**/{name}/**" for name in ("test", "tests", "__tests__", "__snapshots__", "__mocks__", "testdata")),
    *(f"**/{name}/**" for name in ("fixtures", "__fixtures__", "e2e")),
    *(f"**/test-{name}{{,.*}}" for name in ("utils", "helpers", "setup")),
    "test.py",  # further down, that is more often a library's helpers for its users' tests
    *("**/tests_*.py", "**/*_tests.py"),
    *("**/test_*.py", "**/*_test.py", "**/tests.py", "**/*_test.go", "**/tests.rs", "**/*_spec.rb", "**/*.snap"),
    *(f"**/{name}.{{js,jsx,mjs,cjs,ts,tsx,mts,cts}}" for name in ("*.test", "*.spec", "*-test", "*_test", "test")),
)


def text_of(command: Command) -> str:
    return command if isinstance(command, str) else shlex.join(command)


class Agent(Record, frozen=True):
    kind: Literal["claude", "codex", "acp", "command"] | None = None
    command: Command | None = None
    args: tuple[str, ...] = ()
    model: str = ""
    vendor: str = ""
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    env: dict[str, str] = {}
    slots: Count | None = None
    sandbox: bool | None = None
    network: bool = False
    use_key: bool = False  # though the program is logged in
    account: str = ""
    fallback: str = ""

    @property
    def reports_as_it_goes(self) -> bool:
        """What it spends, so that it can be stopped at a budget."""
        return self.kind in ("claude", "codex")


class Rung(Record, frozen=True):
    """Who takes a stage's next try after a failure. With no agent, it is that of the rung below."""

    agent: str = ""
    model: str = ""


class Stage(Record, frozen=True):
    """A key that only some kind of stage has is kept in `options`. The fields after that come from the kind."""

    kind: str = ""
    agent: str = ""
    model: str = ""
    prompt: str = ""
    command: Command | None = None
    probe: Command | None = None
    every: Duration | None = None
    timeout: Duration | None = None
    escalate: tuple[Rung, ...] = ()
    min_lines: Annotated[int, Meta(ge=0)] = 0
    paths: tuple[str, ...] = ()
    options: dict[str, Any] = {}
    is_verdict: bool = False
    is_strict: bool = False
    is_author: bool = False


STAGE_KEYS = Stage.__struct_fields__[: Stage.__struct_fields__.index("options")]


class Checkpoint(Record, frozen=True):
    every: Duration = 60.0
    push: bool | None = None  # unset: only to a remote that is not public
    remote: str = ""


class Merge(Record, frozen=True):
    window: Count = 8
    history: Literal["squash", "merge"] = "squash"
    append_only: tuple[str, ...] = DEFAULT_APPEND_ONLY
    protected: tuple[str, ...] = ()
    regenerate: dict[str, Command] = {}

    @property
    def uncontested(self) -> tuple[str, ...]:
        """Paths that merge by themselves, for which no ticket need wait."""
        return (*self.append_only, *self.regenerate)


class EvidenceSettings(Record, frozen=True):
    enabled: bool = True
    tests: tuple[str, ...] = DEFAULT_TESTS
    reports: tuple[str, ...] = ()
    beside_review: Duration = 60.0


class Limits(Record, frozen=True):
    new_files: Count = 500
    file_size: Size = 20_000_000
    free_disk: Size = 1_000_000_000
    refusals: Count = 4
    repeats: Count = 5


class Budget(Record, frozen=True):
    attempt_tokens: Count | None = None
    attempt_usd: Dollars | None = None
    ticket_tokens: Count | None = 10_000_000
    ticket_usd: Dollars | None = 50.0
    run_tokens: Count | None = None
    run_usd: Dollars | None = None
    day_tokens: Count | None = None
    day_usd: Dollars | None = None
    agents: tuple[str, ...] = ()  # whose spending the run's and the day's budgets count; empty for everyone's


class PoolSettings(Record, frozen=True):
    size: Annotated[int, Meta(ge=0)] | None = None
    max_age: Duration = 7 * 86400.0


class Retention(Record, frozen=True):
    logs: Duration = 30 * 86400.0
    attic: Duration = 30 * 86400.0
    archive: Duration = 30 * 86400.0
    tickets: Annotated[int, Meta(ge=0)] = 200


class Notifications(Record, frozen=True):
    command: Command | None = None
    urls: tuple[str, ...] = ()


class Forge(Record, frozen=True):
    """What is left empty is read from the remote's URL."""

    kind: Literal["github", "gitlab", "gitea"] | None = None
    url: str = ""
    repo: str = ""
    token_env: str = ""
    required_checks: tuple[str, ...] | None = None
    ignored_checks: tuple[str, ...] = ()
    merge: Literal["person", "auto"] = "person"
    every: Duration = 120.0
    timeout: Duration = 14400.0
    label: str = ""


class Linear(Record, frozen=True):
    """A state that is left out is the team's first of that kind, and an empty one leaves the issue where it is."""

    team: str
    project: str = ""
    token_env: str = "LINEAR_API_KEY"
    started: str | None = None
    done: str | None = None
    todo: str | None = None


class Jira(Record, frozen=True):
    """The site is not here, but in JIRA_URL: a cloned repository must not choose where the token goes."""

    project: str
    jql: str = ""
    token_env: str = "JIRA_API_TOKEN"
    started: str = "In Progress"
    done: str = "Done"
    todo: str = "To Do"


class Temporal(Record, frozen=True):
    """The API key is not here, but in TEMPORAL_API_KEY."""

    address: str = "localhost:7233"
    namespace: str = "default"
    queue: str = "towpath"
    heartbeat_timeout: Duration = 30.0
    affinity_timeout: Duration = 120.0
    queue_timeout: Duration = 3600.0
    tls: bool | None = None
    tls_ca: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    tls_server_name: str = ""


class Settings(Record, frozen=True):
    base: str = ""
    remote: str = ""
    slots: Count = 4
    stages: tuple[str, ...] = tuple(DEFAULT_STAGES)
    check: Command | None = None
    check_quick: Command | None = None
    check_timeout: Duration = 3600.0
    check_slots: Count | None = None
    check_retries: Annotated[int, Meta(ge=0)] = 0
    setup: Command | None = None
    setup_inputs: tuple[str, ...] = ()
    setup_timeout: Duration = 1800.0
    setup_slots: Count | None = None
    teardown: Command | None = None
    copy: tuple[str, ...] = ()
    sandbox: bool = False
    caches: tuple[str, ...] = ()
    land: Literal["local", "push", "pull-request"] = "local"
    attempts: Count = 3
    linger: Duration = 30.0
    stall_timeout: Duration = 900.0
    agents: dict[str, Agent] = {}
    stage: dict[str, Stage] = {}
    checkpoint: Checkpoint = Checkpoint()
    evidence: EvidenceSettings = EvidenceSettings()
    merge: Merge = Merge()
    forge: Forge = Forge()
    linear: Linear | None = None
    jira: Jira | None = None
    limits: Limits = Limits()
    budget: Budget = Budget()
    pool: PoolSettings = PoolSettings()
    retention: Retention = Retention()
    notify: Notifications = Notifications()
    temporal: Temporal | None = None

    @property
    def checkpoint_remote(self) -> str:
        """Where unreviewed work and the tickets' text go."""
        return self.checkpoint.remote or self.remote

    @property
    def base_ref(self) -> str:
        """The ref in this clone that shows where tickets land."""
        return f"refs/heads/{self.base}" if self.land == "local" else f"refs/remotes/{self.remote}/{self.base}"
