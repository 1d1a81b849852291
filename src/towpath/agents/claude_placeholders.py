"""While a command runs, Claude Code's Linux sandbox keeps empty read-only files in the checkout as mount points.

It removes them afterwards, unless it is killed. Then they would be taken for the agent's work.
"""

import stat
from contextlib import suppress
from pathlib import Path

from towpath.git.runner import Git
from towpath.model.problem import Problem


def remove(checkout: Path) -> None:
    with suppress(Problem, OSError):
        # `.idea` and its like are often ignored, so this cannot leave out what git ignores.
        names = Git(checkout).fields("ls-files", "-z", "--others", "--", ":(glob)**/.*", ":(glob)**/.claude/*")
        for path in (checkout / name for name in names):
            found = path.lstat()
            if found.st_size == 0 and found.st_mode == stat.S_IFREG | 0o444:
                path.unlink()
