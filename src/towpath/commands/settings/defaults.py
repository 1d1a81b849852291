"""Completes the settings, and refuses those that contradict each other."""

import re

import msgspec

from towpath.core import accounts, escalation, skipping
from towpath.core.stages import KINDS, StageKind
from towpath.model import Agent, Record, Settings, Temporal, UserError, did_you_mean, globs, replace
from towpath.model.settings import DEFAULT_STAGES, STAGE_KEYS, Duration, Rung, Stage


class _NoSettings(Record, frozen=True):
    timeout: Duration = 3600.0


_ENGINES_OWN = StageKind(_NoSettings, None)


def complete(settings: Settings, cores: int) -> Settings:
    """Every stage gets its kind, agent and timeout. Settings with no agent yet are good for all but `run`."""
    _check_order(settings)
    if settings.land != "local" and not settings.remote:
        raise UserError(
            f'land = "{settings.land}" needs a remote, and there is none.', 'Add one, or set land = "local".'
        )
    if settings.temporal and not settings.checkpoint_remote:
        raise UserError(
            "[temporal] needs a remote, since work travels through it.", "Add one:  git remote add origin URL"
        )
    for path in settings.caches:
        if not path.startswith(("/", "~/")) or not path.strip("~/."):
            raise UserError(f"caches holds {path!r}.", 'Name one folder outside the checkout, like "~/.cache/pip".')
    for name, stage in settings.stage.items():
        if name not in settings.stages and name not in DEFAULT_STAGES:
            raise UserError(
                f"[stage.{name}] is not listed in stages, so it would never run."
                + did_you_mean(name, list(settings.stages)),
                "Add its name to stages, or remove the table.",
            )
        for key, agent_name in (("agent", stage.agent), *(("escalate", rung.agent) for rung in stage.escalate)):
            if agent_name and agent_name not in settings.agents:
                raise UserError(
                    f"stage.{name}.{key} names {agent_name}, and there is no [agents.{agent_name}]."
                    + did_you_mean(agent_name, list(settings.agents))
                )
        if Rung() in stage.escalate:
            raise UserError(f"stage.{name}.escalate has an empty step.", 'Write one like { model = "opus" }.')
        if name in settings.stages:
            _check_conditions(settings, name, stage)
    for name, agent in settings.agents.items():
        if agent.fallback and (agent.fallback == name or agent.fallback not in settings.agents):
            nearest = did_you_mean(agent.fallback, [other for other in settings.agents if other != name])
            raise UserError(f"agents.{name}.fallback must name another agent; it is {agent.fallback}.{nearest}")
    for name in (name for name in settings.budget.agents if name not in settings.agents):
        raise UserError(
            f"budget.agents names {name}, which is not an agent.{did_you_mean(name, list(settings.agents))}"
        )
    builder = settings.stage.get("build", Stage()).agent or next(iter(settings.agents), "")
    settings = replace(
        settings,
        stage={name: _stage(name, settings.stage.get(name, Stage()), builder) for name in settings.stages},
        agents={name: replace(agent, account=_account(name, agent)) for name, agent in settings.agents.items()},
        temporal=settings.temporal and complete_temporal(settings.temporal),
        check_slots=settings.check_slots or max(2, cores // 2),
        setup_slots=settings.setup_slots or max(2, cores // 2),
        copy=_paths("copy", settings.copy),
        setup_inputs=_paths("setup_inputs", settings.setup_inputs),
        evidence=replace(
            settings.evidence,
            tests=_paths("evidence.tests", settings.evidence.tests),
            reports=_paths("evidence.reports", settings.evidence.reports),
        ),
        merge=replace(
            settings.merge,
            append_only=_paths("merge.append_only", settings.merge.append_only),
            protected=_paths("merge.protected", settings.merge.protected),
            regenerate={_paths("merge.regenerate", (path,))[0]: run for path, run in settings.merge.regenerate.items()},
        ),
    )
    if settings.agents:
        _check_arm(settings)
    return settings


def complete_temporal(temporal: Temporal) -> Temporal:
    found = re.fullmatch(r"(?:(https?|grpcs?)://)?([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?/?", temporal.address)
    if found is None or int(found[3] or 0) > 65535:
        raise UserError(f"Temporal's address is {temporal.address!r}.", 'Write it as HOST:PORT, like "localhost:7233".')
    if not (temporal.namespace and temporal.queue):
        raise UserError("Temporal's namespace and queue cannot be empty.", "Leave them out, for the usual ones.")
    if temporal.heartbeat_timeout < 1:
        raise UserError("temporal.heartbeat_timeout is under 1s, so live workers would be given up.", 'Try "30s".')
    tls = True if temporal.tls is None and (found[1] or "").endswith("s") else temporal.tls
    return replace(temporal, address=f"{found[2]}:{found[3] or 7233}", tls=tls)


def _account(name: str, agent: Agent) -> str:
    """Agents of one program share a login, unless their own variables choose another."""
    has_own_login = any(re.search("KEY|TOKEN|HOME|CONFIG|URL", variable) for variable in agent.env)
    is_own = agent.kind in ("command", "acp") or has_own_login
    return agent.account or (f"agent {name}" if is_own else str(agent.kind))


def _paths(key: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if not pattern.strip() or ".." in globs.tidy(pattern).split("/"):
            raise UserError(f"{key} holds {pattern!r}, which is not a path inside the repository.")
    return tuple(map(globs.tidy, patterns))


def _check_order(settings: Settings) -> None:
    stages = settings.stages
    for name in stages:
        if stages.count(name) > 1:
            raise UserError(f"stages lists {name} twice.", "Give the second one a name and a table of its own.")
        if name == "check" or not re.fullmatch(r"[\w.-]+", name):
            raise UserError(f"stages cannot hold {name!r}.", "Use letters, digits, . _ and -; `check` is the engine's.")
        if name not in DEFAULT_STAGES and name not in settings.stage:
            raise UserError(
                f"stages lists {name}, and there is no [stage.{name}].{did_you_mean(name, list(DEFAULT_STAGES))}"
            )
    if stages[:1] != ("claim",) or stages[-1:] != ("merge",) or "build" not in stages:
        raise UserError("stages must begin with claim, hold build, and end with merge.")
    if "brief" in stages and stages[1] != "brief":
        raise UserError("In stages, brief must come straight after claim.")
    for name in ("code-review", "simplify", "arm"):
        if name in stages and stages.index(name) < stages.index("build"):
            raise UserError(f"In stages, {name} must come after build.")


def _check_conditions(settings: Settings, name: str, stage: Stage) -> None:
    if name in ("claim", "build", "merge") and (stage.min_lines or stage.paths):
        key = "min_lines" if stage.min_lines else "paths"
        raise UserError(f"stage.{name}.{key} cannot be set, since {name} is never skipped.", "Remove it.")
    if stage.min_lines and skipping.is_before_build(settings, name):
        raise UserError(
            f"stage.{name}.min_lines cannot be set, since {name} comes before build, when no line has changed yet.",
            "Use `paths`, which is then compared with the ticket's write-set.",
        )


def _stage(name: str, stage: Stage, builder: str) -> Stage:
    spelled = DEFAULT_STAGES.get(name, stage.kind)
    if name in DEFAULT_STAGES and stage.kind not in ("", spelled):
        raise UserError(f"stage.{name}.kind cannot be changed.", "Give your own stage another name.")
    own_kinds = [each for each in KINDS if each != "brief"]
    if name not in DEFAULT_STAGES and spelled not in own_kinds:
        raise UserError(f"stage.{name}.kind must be one of {', '.join(own_kinds)}.{did_you_mean(spelled, own_kinds)}")
    kind = KINDS.get(spelled, _ENGINES_OWN)
    fields = {field.name: field for field in msgspec.structs.fields(kind.settings)}
    given = {key: getattr(stage, key) for key in STAGE_KEYS[1:] if getattr(stage, key)} | stage.options
    paths = ("!" * each.startswith("!") + _paths(f"stage.{name}.paths", (each.lstrip("!"),))[0] for each in stage.paths)
    for key in (key for key in given if key not in (*fields, "min_lines", "paths")):
        raise UserError(f"stage.{name}.{key} means nothing for a stage of kind {spelled}.", "Remove it.")
    for key in (key for key, field in fields.items() if field.required and key not in given):
        raise UserError(f'stage.{name}.{key} goes with kind = "{spelled}", and that kind needs it.')
    values = {key: given.get(key, field.default) for key, field in fields.items()}
    if "agent" in values and not values["agent"] and name not in ("brief", "arm"):
        values["agent"] = builder
    if stage.escalate and builder and not values["agent"]:
        raise UserError(f"stage.{name}.escalate needs an agent to begin with.", f"Set stage.{name}.agent.")
    return Stage(
        spelled,
        **{key: value for key, value in values.items() if key in STAGE_KEYS},
        options={key: value for key, value in values.items() if key not in STAGE_KEYS},
        min_lines=stage.min_lines,
        paths=tuple(paths),
        is_verdict=kind.is_verdict,
        is_strict=kind.is_strict or name == "arm",
        is_author=kind.is_author,
    )


def _check_arm(settings: Settings) -> None:
    if "arm" not in settings.stages:
        return
    way_out = "Name an agent of another vendor in [stage.arm], or leave arm out of stages."
    if not settings.stage["arm"].agent:
        raise UserError("stage.arm.agent is not set, and arm needs an agent of its own.", way_out)
    arm = settings.agents[settings.stage["arm"].agent]
    for name, stage in settings.stage.items():
        if stage.is_author and same_vendor(settings.agents[stage.agent], arm):
            raise UserError(
                f"stage.arm.agent has the vendor {arm.vendor}, like {stage.agent}, which writes the code in {name}. "
                "The arm stage is a review by a second vendor.",
                way_out,
            )
    writers = [stage for stage in settings.stage.values() if stage.is_author]
    authors = [settings.agents[name] for writer in writers for name in accounts.all_for(settings, writer)]
    for rung in escalation.ladder(settings.stage["arm"]):
        arms = [settings.agents[name] for name in accounts.stand_ins(settings, rung.agent)]
        if all(any(same_vendor(author, candidate) for author in authors) for candidate in arms):
            means = (
                "`escalate` or a fallback" if any(stage.escalate for stage in settings.stage.values()) else "a fallback"
            )
            raise UserError(
                f"Through {means}, an agent of arm's vendor ({arms[0].vendor}) may write code that arm must review.",
                "Remove that, or give arm's agent a fallback of a third vendor.",
            )


def same_vendor(one: Agent, other: Agent) -> bool:
    return one.vendor.casefold() == other.vendor.casefold()
