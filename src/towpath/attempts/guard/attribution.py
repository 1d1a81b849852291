"""Whether a change to what all worktrees share was an attempt's doing.

The person works in the same repository, and their changes must never be undone. So a change is put back only on
positive evidence: a git command of the attempt's that makes just that change, or the path of a checkout inside it.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_REMOVING = ("--unset", "--unset-all", "unset", "--remove-section", "--rename-section", "remove-section")
_WRITES_SECTION = {
    "remote": ("remote", "fetch"),
    "branch": ("branch", "checkout", "switch", "push", "pull", "fetch", "remote", "worktree"),
}
_WRITES_REFS = ("branch", "tag", "update-ref", "notes", "replace", "remote", "symbolic-ref")
_DELETING = {"branch": r"-[a-z]*[dDmM][a-z]*|--delete|--move", "tag": "-d|--delete"}
_ONLY_READS = ("--list", "-l", "--contains", "--merged", "--no-merged", "--points-at", "show", "list", "get-url")
_WRITES_FILES = (
    *("add", "am", "apply", "checkout", "cherry-pick", "clean", "commit", "merge", "mv", "pull", "read-tree"),
    *("rebase", "reset", "restore", "revert", "rm", "stash", "switch", "update-index"),
)


class GitCommand(NamedTuple):
    name: str
    argv: tuple[str, ...]
    folder: str  # the top of the checkout that it ran in, if it found one
    children: tuple[str, ...] = ()  # the git commands that it started
    began: str = ""  # sorts by time
    succeeded: bool = False


def set_key(command: GitCommand, key: str, added: Sequence[str], *, is_here: bool) -> bool:
    """`added` has the key's new values. `is_here`: the command ran in a checkout of this repository."""
    section, subsection = key.partition(".")[0], key.partition(".")[2].rpartition(".")[0]
    words = [word.lower() for word in command.argv]
    if command.name == "config":
        # Wherever it ran: under a hook, GIT_DIR sends a command in some other folder to this repository.
        if key.lower() in words and not set(added).isdisjoint(command.argv):
            return True
        is_named = key.lower() in words or key.rpartition(".")[0].lower() in words
        is_typed = key.lower() in words[:-1] and any(word.startswith(("--bool", "--int", "--type")) for word in words)
        return (is_here or "--global" in words) and is_named and (is_typed or not set(_REMOVING).isdisjoint(words))
    if command.name == "init":
        return key in ("core.bare", "core.worktree", "core.filemode")
    if not is_here:
        return False
    if section == "submodule":
        return command.name.startswith("submodule")
    if command.name == "sparse-checkout":
        return key in ("extensions.worktreeconfig", "core.repositoryformatversion")
    if command.name == "remote" and section == "branch":
        return not {"remove", "rm", "rename"}.isdisjoint(words)
    return command.name in _WRITES_SECTION.get(section, ()) and subsection in command.argv


def can_wait(key: str, *, is_new: bool) -> bool:
    """Whether an attempt may keep a setting while it runs: it needs it, and it changes nothing for anyone else."""
    section = key.partition(".")[0]
    is_added_section = is_new and section in ("remote", "branch", "submodule") and key.count(".") > 1
    return is_added_section or key in ("extensions.worktreeconfig", "core.repositoryformatversion")


def wrote_ref(command: GitCommand, ref: str, *, is_gone: bool) -> bool:
    if command.name in _DELETING:  # these also name refs that they only read, such as a starting point
        deletes = any(re.fullmatch(_DELETING[command.name], word) for word in command.argv)
        if not (deletes if is_gone else command.succeeded and ref.endswith(f"/{_operand(command)}")):
            return False
    kind, _, name = ref.removeprefix("refs/").partition("/")
    spellings = {ref, name, *([name.partition("/")[0]] if kind == "remotes" else [])}
    is_writer = command.name in _WRITES_REFS and set(_ONLY_READS).isdisjoint(command.argv)
    is_of_kind = command.name in ("update-ref", {"heads": "branch", "tags": "tag", "remotes": "remote"}.get(kind, kind))
    return is_writer and is_of_kind and not spellings.isdisjoint(command.argv[2:])


def _operand(command: GitCommand) -> str:
    words = command.argv[command.argv.index(command.name) + 1 :] if command.name in command.argv else ()
    return next((word for word in words if word[:1] != "-"), "")


def removed_a_worktree(commands: Sequence[GitCommand]) -> bool:
    """One more than they added."""
    verbs = [_operand(command) for command in commands if command.name == "worktree" and command.succeeded]
    return verbs.count("remove") > verbs.count("add")


def saved_to_stash(command: GitCommand) -> bool:
    """With nothing to save, `git stash` starts no other command."""
    verb = _stash_words(command)[0]
    return command.succeeded and (verb == "store" or (verb in ("push", "save") and bool(command.children)))


def _stash_words(command: GitCommand) -> list[str]:
    """The verb, and the entry that it names."""
    if command.name != "stash" or "stash" not in command.argv:
        return [""]
    words = command.argv[command.argv.index("stash") + 1 :]
    return [word for word in words if word[:1] != "-"] if words and words[0][:1] != "-" else ["push"]


def replay_stash(ran: Mapping[str, Sequence[GitCommand]]) -> tuple[set[str], list[str]]:
    """The attempts that took an entry which was not theirs, and the owner of each entry that should be left."""
    takers: set[str] = set()
    owners: list[str] = []
    for _, key, command in sorted((each.began, by, each) for by in ran for each in ran[by]):
        verb, *named = _stash_words(command)
        # One that stops at a conflict has failed too, but unless it is quiet it then runs `git status`.
        found_one = command.succeeded or command.children or not {"-q", "--quiet"}.isdisjoint(command.argv)
        is_an_entry = all(re.fullmatch(r"\d+|(refs/)?stash(@.*)?", word) for word in named)  # and not any commit
        if saved_to_stash(command):
            owners.insert(0, key)
        elif verb == "clear":
            takers.add(key)
        elif verb in ("pop", "apply", "drop", "branch") and found_one and (is_an_entry or verb == "branch"):
            owner = key if named and key in owners else "".join(owners[:1])  # who names an entry has looked
            takers |= {key} - {owner}
            if owner and command.succeeded and verb != "apply":
                owners.remove(owner)
    return takers, owners


def only_fetched(ref: str, message: str, commands: Sequence[GitCommand]) -> bool:
    """From one of the person's remotes, by the reflog's `message`. They may have fetched the same since."""
    action, _, outcome = message.partition(": ")
    is_copy = ref.startswith("refs/remotes/") or (ref.startswith("refs/tags/") and outcome.startswith("storing"))
    has_own_remote = any(each.name == "remote" and {"add", "set-url"} & set(each.argv) for each in commands)
    return is_copy and bool(re.fullmatch(r"(fetch|pull)[^/:]*", action)) and not has_own_remote


def looked_for_git_folder(command: GitCommand) -> bool:
    """As every installer of hooks does."""
    return command.name == "rev-parse" and not {"--git-common-dir", "--git-path"}.isdisjoint(command.argv)


def writes_files(command: GitCommand) -> bool:
    return command.name in _WRITES_FILES and "list" not in command.argv
