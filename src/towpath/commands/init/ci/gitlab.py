"""GitLab CI, less what it includes from other files."""

from collections.abc import Iterator

from towpath.commands.init.ci.job import Allowance, Job, Load, Step, Table, items, table, text

_DEEPEST = 10  # GitLab's own limit


def jobs(file: str, load: Load) -> list[Job]:
    document, allowance = load(file), Allowance(file)

    def extended(job: Table, depth: int) -> Table:
        allowance.spend()
        merged: Table = {}
        parents = items(job.get("extends")) if depth < _DEEPEST else []
        for part in (*(extended(table(document.get(text(name))), depth + 1) for name in parents), job):
            merged |= part | {"variables": table(merged.get("variables")) | table(part.get("variables"))}
        return merged

    def lines(script: object, depth: int) -> Iterator[str]:
        allowance.spend()
        if isinstance(script, str):
            yield script
        elif isinstance(script, list) and depth < _DEEPEST:
            is_reference = len(script) == 2 and text(script[1]).endswith("script") and text(script[0]) in document
            for each in [table(document[script[0]]).get(script[1])] if is_reference else script:
                yield from lines(each, depth + 1)

    shared = {key: document.get(key) for key in ("before_script", "services")} | table(document.get("default"))
    found = []
    for name, value in document.items():
        job = shared | extended(table(value), 0)
        if name.startswith(".") or "script" not in job:
            continue
        variables = table(document.get("variables")) | table(job["variables"])
        env = {key: text(each) or text(table(each).get("value")) for key, each in variables.items()}
        script = "\n".join((*lines(job["before_script"], 0), *lines(job["script"], 0)))  # one shell runs both
        step = Step(script.replace("$CI_PROJECT_DIR", "$TOWPATH_CHECKOUT"), ".", env)
        services = tuple(text(each) or text(table(each).get("name")) for each in items(job["services"]))
        is_for_changes = job.get("when") != "manual" and job.get("allow_failure") != "true"
        found.append(Job(file, name, [step], is_for_changes, services=services))
    return found
