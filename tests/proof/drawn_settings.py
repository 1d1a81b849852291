"""The settings of a simulated run: drawn from its seed, and changed one at a time."""

from functools import cache
from typing import NamedTuple

from support.simulation import settings_from

from towpath.model.record import replace

FULL_CHECK, CHANGED_ONLY_CHECK = "test", "test --changed-since-base"
WRITERS = ("tests-first", "build", "simplify")
VERDICTS = ("tests-review", "code-review", "ci", "arm", "sign-off")
STRICT_VERDICTS = ("arm", "sign-off")  # a tidy-up keeps the others

_OPTIONS = {
    "stages": (
        ("build",),
        ("build",),
        ("build", "code-review"),
        ("brief", "build", "code-review", "simplify", "arm"),
        ("build", "arm", "simplify", "code-review"),
        ("brief", "build", "ci", "arm", "sign-off"),
        ("tests-first", "tests-review", "build"),
        ("tests-first", "build", "tests-review"),
    ),
    "budget": ("", "", "", "", "attempt", "ticket", "run", "day"),
    "fallback": ("three", "three", ""),
    "base": ("main", "release"),
    "land": ("push", "push", "push", "pull-request"),
    "merge": ("person", "auto"),
    "check": (FULL_CHECK, CHANGED_ONLY_CHECK),
    "thrift": ("", "", "min_lines", "paths", "escalate"),
    "setup": ("", "", "install"),
    "slots": (1, 2, 3, 4),
    "check_slots": (1, 1, 2, 3),
    "window": (1, 3, 8),
}
_TOKENS = {"attempt": 950, "ticket": 2500, "run": 6000, "day": 8000}  # an attempt spends up to 1,000
_STAGES = {
    "brief": {"agent": "one"},
    "tests-first": {"kind": "agent"},
    "tests-review": {"kind": "review"},
    "ci": {"kind": "wait", "probe": "ci", "timeout": "20m"},
    "arm": {"agent": "two"},
    "sign-off": {"kind": "approval"},
}
OPTIONAL, FEWEST_LINES, UNREVIEWED_PATH = ("code-review", "simplify"), 10, "d"
_THRIFT = {
    "": {},
    "min_lines": {name: {"min_lines": FEWEST_LINES} for name in OPTIONAL},
    "paths": {name: {"paths": [f"!{UNREVIEWED_PATH}"]} for name in OPTIONAL},
    "escalate": {"build": {"escalate": [{"model": "large"}, {"agent": "three"}]}},
}


class Choices(NamedTuple):
    stages: tuple[str, ...]
    budget: str
    fallback: str
    base: str
    land: str
    merge: str
    check: str
    thrift: str
    setup: str
    slots: int
    check_slots: int
    window: int

    @classmethod
    def drawn(cls, chance):
        return cls(**{name: chance.choice(options) for name, options in _OPTIONS.items()})

    def with_another(self, name, chance):
        return self._replace(**{name: chance.choice([each for each in _OPTIONS[name] if each != getattr(self, name)])})

    def settings(self):
        parsed = _parsed(self.stages, self.budget, self.fallback, self.thrift)
        return replace(
            parsed,
            base=self.base,
            land=self.land,
            check=self.check,
            setup=self.setup or None,
            slots=self.slots,
            check_slots=self.check_slots,
            merge=replace(parsed.merge, window=self.window),
            forge=replace(parsed.forge, merge=self.merge),
        )


@cache
def _parsed(stages, budget, fallback, thrift):
    """Parsing takes as long as a whole run, so it is left out of the choices that do not need it."""
    agents = {name: {"command": name, "fallback": fallback} for name in ("one", "two")}
    return settings_from(
        stages=["claim", *stages, "merge"],
        remote="origin",
        agents={**agents, "three": {"command": "three"}},
        stage={name: table for name, table in (_STAGES | _THRIFT[thrift]).items() if name in stages},
        budget={f"{budget}_tokens": _TOKENS[budget]} if budget else {},
        forge={"every": "2m", "timeout": "12m", "required_checks": ["ci"]},
    )
