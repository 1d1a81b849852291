"""GitHub Actions as teams set it up, for the stand-in: each push to a pull request starts the workflows that match.

lint    runs on any pull request
tests   only into main; also on push, in one concurrency group. It has a fail-fast matrix and a job that may fail
"""

from functools import partial


def finish(github, pull, number, event, conclusion, endings):
    """A run of a workflow, with how each of its jobs ended. With no conclusion it is still running."""
    project = github.driver
    flows, jobs = project.quirks.setdefault("workflows", []), project.quirks.setdefault("more_runs", [])
    suite, status = next(project.ids), "completed" if conclusion else "in_progress"
    ids = {"id": suite, "check_suite_id": suite, "workflow_id": number, "head_sha": pull.head}
    flows.append({**ids, "name": f"flow-{number}", "event": event, "status": status, "conclusion": conclusion})
    for name, ending in endings.items():
        log = {"failure": f"AssertionError in {name}", "cancelled": "The operation was canceled."}.get(ending, "")
        project.set_status(f"logs of {suite}", name, "passed", log=log)
        run = {"id": project.checks[f"logs of {suite}"][name].id, "name": name, "head_sha": pull.head}
        more = {"check_suite": {"id": suite}, "app": {"slug": "github-actions"}}
        jobs.append({**run, "status": "completed", "conclusion": ending, **more})


def run_on_each_push(github, fails=lambda pull: False):
    workflow = partial(finish, github)

    def on_push(pull):
        workflow(pull, 1, "pull_request", "success", {"lint": "success"})
        if pull.base != "main":
            return
        matrix = [f"test ({version})" for version in ("3.10", "3.11", "3.12", "3.13")]
        workflow(pull, 2, "push", "cancelled", dict.fromkeys(matrix[:2], "cancelled"))
        if fails(pull):
            workflow(pull, 2, "pull_request", "failure", dict.fromkeys(matrix, "cancelled") | {matrix[-1]: "failure"})
        else:
            workflow(pull, 2, "pull_request", "success", dict.fromkeys(matrix, "success") | {"nightly": "failure"})

    github.driver.on_push = on_push
