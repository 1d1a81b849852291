"""All policy, as one pure function: `step.step`. No clock, no I/O and no vendor's name."""

from towpath.core.backoff import Backoff
from towpath.core.jobs import Attempt, Job
from towpath.core.state import HistoryEntry, State
from towpath.core.status import BaseRed, Cancelled, InMergeQueue, InPullRequest, QuestionKind, Working
from towpath.core.ticket import Ticket
from towpath.core.transaction import Transaction
