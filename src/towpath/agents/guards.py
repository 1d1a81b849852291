"""The guard rails round every agent, as adapters see them. `checkouts/environment.py` puts them up."""

import re

from towpath.agents.adapter import Invocation

FORGE_PROGRAMS = ("gh", "glab", "tea", "hub")
FORGE_REFUSAL = "is not available to agents: Towpath deals with the forge."
PUSH_HELPER = "towpath-pushes-for-you"
UNGUARDED = "TOWPATH_UNGUARDED"  # the rails to leave down: `push` and forge programs, with spaces between
NUMBERED_GIT_CONFIG = "TOWPATH_NUMBERED_GIT_CONFIG"  # set for a program that overwrites GIT_CONFIG_PARAMETERS

# The starts of commands, for the programs that ask before they run one.
DENIED = ("git push", "git stash", "git worktree", "git update-ref", "towpath", *FORGE_PROGRAMS)
READING = ("git status", "git diff", "git log", "git show", "git blame", "git grep", "git ls-files")
WRITING = ("git add", "git commit", "git mv", "git rm", "git restore", "mkdir", "touch", "rm", "mv", "cp")
_RULES = {"push": "Bash(git push *)", **{name: f"Bash({name} *)" for name in FORGE_PROGRAMS}}


def lifted_by(allow: tuple[str, ...]) -> dict[str, str]:
    """A rule that is allowed word for word takes its guard rail with it."""
    lifted = [rail for rail, rule in _RULES.items() if rule in allow]
    return {UNGUARDED: " ".join(lifted)} if lifted else {}


def rule_past(call: Invocation, rail: str) -> str:
    return f'add "{_RULES[rail]}" to {call.table}.allow'


def met_in(output: str) -> str:
    """The rail that a failed command ran into, if any."""
    if f"remote-{PUSH_HELPER}" in output or f"helper for '{PUSH_HELPER}'" in output:
        return "push"
    found = re.search(rf"(?m)^({'|'.join(FORGE_PROGRAMS)}) {re.escape(FORGE_REFUSAL)}", output)
    return found[1] if found else ""


def way_past(call: Invocation, rail: str) -> str:
    rails = " ".join((*call.variables.get(UNGUARDED, "").split(), rail))
    return f'set {call.table}.env.{UNGUARDED} = "{rails}"'
