"""A command runs in the ticket's worktree. Its edits are committed, and its failure goes to the builder."""

from towpath.core import Attempt, Ticket, Transaction, rework
from towpath.core.stages import write
from towpath.core.stages.kind import StageKind, try_again
from towpath.model import Command, Record, Result
from towpath.model.settings import Duration


class CommandSettings(Record, frozen=True):
    command: Command
    timeout: Duration = 3600.0


def on_failure(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    if result.outcome == "failed":
        rework.send_back(tx, ticket, job.stage, result.detail, result.log)
    else:
        try_again(tx, ticket, job, result)


KIND = StageKind(CommandSettings, "command", write.on_result, on_failure, command=lambda stage: stage.command)
