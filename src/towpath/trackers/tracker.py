"""What Towpath may ask of an issue tracker."""

from typing import Protocol

from towpath.model.forge import Issue


class Tracker(Protocol):
    """Ids are text, and every change is safe to repeat. An outage raises `ForgeDown`, and a refusal any other error."""

    def issue(self, issue_id: str) -> Issue: ...

    def labelled(self, label: str) -> list[Issue]:
        """Open issues to which someone with write access gave the label, oldest first."""

    def known_open(self, issue_ids: list[str]) -> set[str]:
        """Those that it can see to be open in a few requests. Each of the others is then asked for."""

    def ids_in(self, text: str) -> list[str]:
        """The issues that the rest of a line names, after words such as "Depends on"."""

    def claim(self, issue_id: str) -> None: ...

    def release(self, issue_id: str, *, is_done: bool = False) -> None:
        """Takes the claim back. Where that is a state, an issue whose work `is_done` is not offered again."""

    def comment(self, issue_id: str, text: str, key: str) -> None:
        """Once for each key."""

    def set_open(self, issue_id: str, is_open: bool) -> None: ...

    def can_write(self) -> bool | None:
        """Whether the token may change issues. None is not known."""
