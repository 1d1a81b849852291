"""What one `towpath add` asks for."""

from towpath.model import Record, Request


class Batch(Record, frozen=True):
    requests: list[Request] = []
    known: list[str] = []  # the ids of those that are tickets already, and stay as they are
    left_out: dict[str, int] = {}  # how many items of backlogs, by the reason
    remarks: list[str] = []
