"""Makes a candidate commit again as a person would, so that their hooks run on it."""

from towpath.engine.context import Context
from towpath.git import commits
from towpath.model.attempt import SPEC_VERSION, Result, Spec
from towpath.model.job import BuildCandidate
from towpath.model.problem import Problem

# Not post-commit: it would announce a commit that may never land.
NAMES = ("pre-commit", "prepare-commit-msg", "commit-msg")
# $1 is the hooks' folder, $2 a second parent, and $3 an identity for a machine that has none.
_RECOMMIT = f"""set -e
own=$(mktemp -d)
export TOWPATH_HOOKS="$1"
for name in {" ".join(NAMES)}; do
    [ -x "$1/$name" ] || continue
    echo '#!/bin/sh
"$TOWPATH_HOOKS/${{0##*/}}" "$@" || {{ echo "The ${{0##*/}} hook refused."; exit 1; }}' >"$own/$name"
    chmod +x "$own/$name"
done
git log -1 --no-show-signature --format=%B >"$own/message"
git reset -q --soft "$TOWPATH_BASE"
if [ -n "$2" ]; then
    echo "$2" >"$(git rev-parse --git-path MERGE_HEAD)"
    printf no-ff >"$(git rev-parse --git-path MERGE_MODE)"
fi
git var GIT_COMMITTER_IDENT >/dev/null 2>&1 || export $3
git -c core.hooksPath="$own" -c gc.auto=0 commit -q --cleanup=whitespace -F "$own/message"
"""


def recommit(
    context: Context, job: BuildCandidate, commit: str, side: list[str], regenerate: tuple[str, ...]
) -> Result:
    stand_in = " ".join(f"{name}={value}" for name, value in commits.STAND_IN.items())
    spec = Spec(
        version=SPEC_VERSION,
        key=job.key,
        role="hooks",
        ticket=job.ticket,
        stage="merge",
        number=1,
        settings=context.settings,
        base=job.parent,
        commit=commit,
        regenerate=regenerate,
        timeout=context.settings.check_timeout,
        command=("/bin/sh", "-c", _RECOMMIT, "sh", str(context.repo.hooks_folder), "".join(side), stand_in),
    )
    result = context.executor.run(job.key, lambda: spec)
    if result.outcome not in ("finished", "failed"):
        raise Problem(f"The commit could not be made. {result.detail}")
    return result


def refused_the_work(result: Result) -> bool:
    """Anything else, such as a refused message or a key that cannot sign, is beyond the builder."""
    return result.log.endswith("The pre-commit hook refused.")
