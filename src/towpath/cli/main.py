"""Where the program starts, and the one place where errors become messages."""

import atexit
import gc
import os
import sys
from typing import NoReturn

from towpath.model.problem import EXIT_STATUS, Problem, as_problem


def main() -> NoReturn:
    gc.set_threshold(50_000)  # loading modules and tickets makes many objects and no garbage
    atexit.register(gc.freeze)  # nor is a last collection worth waiting for
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        _perform(sys.argv[1:])
    except (BrokenPipeError, KeyboardInterrupt):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the last flush fails again
        sys.exit(1)
    except Exception as error:
        _fail(as_problem(error, _save_crash))


def _perform(words: list[str]) -> NoReturn:
    if words[:1] == ["status"] and {"--all", "--json"}.issuperset(words[1:]):
        # It is asked most often and has nothing to parse, and loading click would take a tenth of its time.
        from towpath.cli.overview import print_status

        print_status(everything="--all" in words, as_json="--json" in words)
        sys.exit(0)
    if words[:1] == ["run"] and {"-h", "--help", "--dry-run", "--detach"}.isdisjoint(words):
        from towpath.gate import scanner

        scanner.load_aside()  # the first landing waits for it, so it loads while the engine is being imported
    from towpath.cli.commands import towpath

    towpath.main(prog_name="towpath")


def _fail(problem: Problem) -> NoReturn:
    from towpath.cli.output import print_json, remark

    remark(str(problem))
    if "--json" in sys.argv:
        print_json(problem.document())
    sys.exit(EXIT_STATUS[problem.kind])


def _save_crash() -> str:
    import tempfile
    import traceback

    descriptor, path = tempfile.mkstemp(prefix="towpath-crash-", suffix=".txt")
    with os.fdopen(descriptor, "w") as file:
        traceback.print_exc(file=file)
    return path
