"""Some tools, such as `git-new-workdir`, make `packed-refs` a link. Git then writes to the file behind it."""

from types import SimpleNamespace

from towpath.attempts.guard import shared_refs
from towpath.model import Settings


def test_a_change_to_packed_refs_is_seen_through_a_link(tmp_path):
    repo, shared = SimpleNamespace(common_dir=tmp_path), tmp_path / "shared"
    shared.write_text(f"{'a' * 40} refs/tags/v1\n")
    (tmp_path / "packed-refs").symlink_to(shared)
    before = shared_refs.stamp(repo, Settings())
    shared.write_text("")
    assert shared_refs.stamp(repo, Settings()) != before
