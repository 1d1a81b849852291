"""Which of a matrix's runs stand for it here: one platform, and on that every package or suite that it lists."""

import itertools
import re

from towpath.commands.init.ci.job import UNKNOWN, items, table, text

Run = dict[str, str]
_MOST_RUNS = 256  # GitHub's own limit
_PLATFORM_KEY = re.compile(
    r"(?:.*[._-])?(?:os|platform|runner|runs-on|arch|target|versions?|python|py|node|go|rust|toolchain|java)"
)
_VERSION = re.compile(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.\d+)?(?:\.x)?")
_ELSEWHERE = re.compile(r"(?i)windows|macos|darwin|\barm|aarch|i686|wasm|pypy|graal|nightly|beta|-dev|\dt$")


def runs(matrix: object) -> list[Run]:
    if text(matrix):
        return [{"*": UNKNOWN}]
    every = _all(table(matrix))
    keys = {key for run in every for key in run}
    platform = {key for key in keys if all(_VERSION.fullmatch(run.get(key, "0")) for run in every)}
    platform |= {key for key in keys if _PLATFORM_KEY.fullmatch(key)}
    best = max(every, key=lambda run: _fitness([run[key] for key in sorted(platform) if key in run]))
    alike = [run for run in every if all(run.get(key) == best.get(key) for key in platform)]
    # One that only adds to another is a special case of it, such as the oldest dependencies.
    return [run for run in alike if not any(other.items() < run.items() for other in alike)]


def _fitness(values: list[str]) -> tuple[int, int, list[tuple[int, int]]]:
    """The newest, since old versions are the ones that get special steps."""
    versions = [(int(found[1]), int(found[2] or 0)) for found in map(_VERSION.fullmatch, values) if found]
    return -sum(bool(_ELSEWHERE.search(value)) for value in values), values.count("stable"), versions


def _flat(entry: object) -> Run:
    run = {}
    for key, value in table(entry).items():
        run[key.lower()] = value if isinstance(value, str) else UNKNOWN
        run |= {f"{key}.{name}".lower(): text(inner) for name, inner in table(value).items()}
    return {key: UNKNOWN if "${{" in value else value for key, value in run.items()}


def _all(matrix: dict[str, object]) -> list[Run]:
    axes = {key: items(values) for key, values in matrix.items() if key not in ("include", "exclude")}
    product = itertools.islice(itertools.product(*axes.values()), _MOST_RUNS if axes else 0)
    excluded = [_flat(entry) for entry in items(matrix.get("exclude"))[:_MOST_RUNS] if table(entry)]
    made = (_flat(dict(zip(axes, values, strict=True))) for values in product)
    own = [run for run in made if not any(entry.items() <= run.items() for entry in excluded)]
    added, fixed = [], {key.lower() for key in axes}
    for entry in items(matrix.get("include"))[:_MOST_RUNS]:
        extra = _flat(entry) or {"*": UNKNOWN}
        matching = [run for run in own if all(run.get(key) == extra[key] for key in fixed & extra.keys())]
        for run in matching:
            run.update(extra)
        added += [] if matching else [extra]
    return own + added or [{}]
