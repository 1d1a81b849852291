"""One small backlog in each format, and chains of any length."""

import json

KIRO = """# Implementation Plan

- [x] 1. Set up
- [ ] 2. Store notes
  - [x] 2.1 Add the table
  - [ ] 2.2 Write to it
    - _Requirements: 1.1_
  - [ ]* 2.3 Test its properties
- [ ] 3. Checkpoint - Ensure all tests pass
- [ ]* 4. Animate
- [-] 5. List notes
- [ ] 5.1 Sort them
- [ ] 6. Checkpoint the database hourly
"""
SPEC_KIT = """# Tasks: Notes

## Format: `[ID] [P?] [Story] Description`

- **[P]**: Can run in parallel

## Phase 1: Setup

- [x] T001 Make the folders

## Phase 2: Foundational

- [ ] T002 [P] Add GET /api/notes and/or a model in `src/model.py`, src/db/ (see https://a.invalid/b.html)

## Phase 3: User Story 1 - Write (Priority: P1)

### Tests

- [ ] T003 [US1] Write failing tests in tests/test_write.py.
- [x] T004 [US1] Draw it in src/done.py

## Phase 4: User Story 2 - Read (Priority: P2)

- [ ] T005 [US2] Read them

## Phase 5: User Story 3 - Share (Priority: P3)

- [ ] T006 [US3] Share them

## Final Phase: Polish

- [ ] T007 Tidy up

## Dependencies

- **User Story 2**: After Phase 2 - does not depend on US1
- **User Story 3**: Depends on US1 (its model)

## Checklist

- [ ] Every task has a path
"""
TODO = """# TODO

## High priority

### Search

- [ ] **Index** the notes
  - [ ] Titles
  - by word
- [x] Add a search box
- [-] Search by voice

```
- [ ] An example, not work
```

### Export

- [ ] To PDF

## Someday

- [ ] Sync

## Notes

- Keep it small
"""


def beads(*issues):
    def line(name, after=(), parent=None, **more):
        links = [{"depends_on_id": each, "type": "blocks"} for each in after]
        links += [{"depends_on_id": parent, "type": "parent-child"}] if parent else []
        issue = {"id": name, "title": f"Do {name}", "status": "open", "priority": 2, "issue_type": "task"}
        return json.dumps({**issue, "dependencies": links, **more}) + "\n"

    return "".join(line(issue) if isinstance(issue, str) else line(issue[0], **issue[1]) for issue in issues)


def task_master(*tasks, tag="master"):
    tasks = [{"id": n, "title": f"Task {n}", "status": "pending", **task} for n, task in enumerate(tasks, 1)]
    return json.dumps({tag: {"tasks": tasks}} if tag else {"tasks": tasks}, indent=2)


def ralph(*stories, branch="ralph/notes"):
    stories = [
        {"id": f"US-{n}", "title": f"Story {n}", "priority": n, "passes": False, **story}
        for n, story in enumerate(stories, 1)
    ]
    return json.dumps({"branchName": branch, "userStories": stories}, indent=2)


def backlog_task(number, status="To Do", after="", more="", body="Do it."):
    front = f"id: task-{number}\ntitle: Task {number}\nstatus: {status}\ndependencies: [{after}]\n{more}"
    return f"---\n{front}---\n\n{body}\n"


def chain(kind, length):
    """The files of a backlog in which each item waits for the one before, as far as the format can say so."""
    numbers = range(1, length + 1)
    makers = {
        "beads": lambda: {
            ".beads/issues.jsonl": beads(*((f"bd-{n}", {"after": [f"bd-{n - 1}"] * (n > 1)}) for n in numbers))
        },
        "task-master": lambda: {
            ".taskmaster/tasks/tasks.json": task_master(*({"dependencies": [n - 1] * (n > 1)} for n in numbers))
        },
        "ralph": lambda: {"prd.json": ralph(*({} for _ in numbers))},
        "spec-kit": lambda: {
            "specs/001-a/tasks.md": "".join(f"## Phase {n}: Part\n\n- [ ] T{n:03} Write a/{n}.py\n\n" for n in numbers)
        },
        "kiro": lambda: {
            ".kiro/specs/a/tasks.md": "".join(f"- [ ] {n}. Part {n}\n  - [ ] {n}.1 Write it\n" for n in numbers)
        },
        "backlog-md": lambda: {
            f"backlog/tasks/task-{n} - It's {n}.md": backlog_task(n, after=f"task-{n - 1}" * (n > 1)) for n in numbers
        },
        "checklist": lambda: {"TODO.md": "".join(f"- [ ] Do part {n}\n" for n in numbers)},
    }
    return makers[kind]()


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
