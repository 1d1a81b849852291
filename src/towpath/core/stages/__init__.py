"""The kinds of stage. `claim` and `merge` are the engine's own, and are not among them."""

from towpath.core.stages import approval, brief, command, review, wait, write
from towpath.core.stages.kind import StageKind

__all__ = ["KINDS", "StageKind"]

KINDS: dict[str, StageKind] = {
    "brief": brief.KIND,
    "agent": write.KIND,
    "review": review.KIND,
    "command": command.KIND,
    "wait": wait.KIND,
    "approval": approval.KIND,
}
