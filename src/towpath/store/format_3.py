"""Format 3 gives each ticket one status, groups its fields, and keeps the merge queue in the tickets.

It works on plain JSON, so that it stays right however the records change later.
"""

import json
import sqlite3
import zlib
from typing import Any

Row = dict[str, Any]

# Each part's fields, as "new=old" where the name has changed.
_PARTS = {
    "request": "title body writes after priority",
    "brief": "answers writes=briefed_writes notes=brief_notes",
    "claim": "started_at base=meant_for holds_paths=holding stack",
    "checkout": "path=worktree sessions needs_update=stale needs_rewind=rewind worker has_unsent=unsent workers",
    "change": "work paths=changed is_draft=draft had_draft vendors last_writer patch_before_build before_tidy summary "
    "reply feedback repair offered",
    "spend": "usage budgeted starts",
    "backup": "epoch ref=pushed pushed_at",
    "findings": "withheld flagged standing=found reported",
}


def _picked(row: Row, fields: str) -> Row:
    names = ((field.partition("=")[0], field.rpartition("=")[2]) for field in fields.split())
    return {new: row[old] for new, old in names if old in row}


def _status(old: Row, place: int | None) -> Row:
    """The old fields could say several things at once. The first of these wins."""
    ask, delay = old.get("ask"), _picked(old, "retry_at=not_before failure=delay_reason")
    if old.get("closed") == "landed":
        return {"type": "Landed", "commit": "", "ref": ""} | _picked(old, "commit=landed_as ref=landed_on at=closed_at")
    if old.get("closed"):
        return {"type": "Cancelled", "at": old["closed_at"]}
    if ask and ask["kind"] == "takeover":
        return {"type": "TakenOver"}
    if ask and ask["kind"] == "red_base":
        return {"type": "BaseRed", "commit": old.get("red_base", ""), "question": ask, "asks": True}
    if ask:
        return {"type": "NeedsPerson", "questions": [ask]}
    if "started_at" not in old:
        return {"type": "Backlog", **delay}
    if place is not None:
        return {"type": "InMergeQueue", "place": place}
    if old.get("red_base"):
        question = {"kind": "red_base", "stage": old.get("stage", "claim"), "text": "The check also fails on the base."}
        return {"type": "BaseRed", "commit": old["red_base"], "question": question}
    if old.get("vanished"):
        return {"type": "ConfirmingLanded"}
    if "wait" in old:
        return {"type": "Polling", **old["wait"]}
    if "pull" in old and old.get("stage") == "merge" and not old.get("stale"):
        return {"type": "InPullRequest"}
    return {"type": "Active", **delay}


def _receipts(old: Row) -> Row:
    """A verdict used to be deleted when it stopped holding, so those that are there hold for the present patch."""
    stages, patch = dict(old.get("receipts", {})), old.get("work", {}).get("patch", "")
    others = {"check": stages.pop("check", None), "ci": stages.pop("ci checks", None)}
    stages = {name: receipt | {"patch": patch} for name, receipt in stages.items()}
    return {"stages": stages, "checked_tree": old.get("checked", ""), **others}


def ticket(old: Row, place: int | None = None) -> Row:
    new = _picked(old, "id stage job order added_at pull issue") | {name: _picked(old, f) for name, f in _PARTS.items()}
    waivers, tries = old.get("waivers", {}), dict(old.get("tries", {}))
    counters = {"rebuilds": tries.pop("rebuild", 0), "met_red_base": bool(tries.pop("red_base", 0))}
    new["spend"]["tries"] = {"stages": tries, **counters}
    approvals = _picked(waivers, "protected_paths=judges secret repairs_base=red_base")
    new["approvals"] = approvals | {"size": "size" in waivers, "closed_issue": "issue" in waivers}
    if "issue" in old and "ask" in old:  # so that the issue is not told of its question a second time
        ask = {"detail": "", "at": 0.0} | old["ask"]
        spelled = ", ".join(f"{name}={ask[name]!r}" for name in ("kind", "stage", "text", "detail", "at"))
        if old["issue"].get("told") == f"asked {zlib.crc32(f'Ask({spelled})'.encode()):08x}":
            new["issue"]["told"] = f"asked {ask['kind']} {ask['at']:.3f}"
    return new | {"status": _status(old, place), "receipts": _receipts(old)}


def upgrade(db: sqlite3.Connection) -> None:
    def rows(table: str) -> dict[str, Row]:
        return {key: json.loads(data) for key, data in db.execute(f"SELECT key, data FROM {table}")}

    def encoded(row: Row) -> bytes:
        return json.dumps(row).encode()

    old = json.loads(db.execute("SELECT data FROM shared").fetchone()[0])
    tickets, queue = rows("tickets"), {entry["ticket"]: entry for entry in old.get("queue", ())}
    places = {name: place for place, name in enumerate(queue, 1)}
    for key, row in tickets.items():
        db.execute("UPDATE tickets SET data = ? WHERE key = ?", [encoded(ticket(row, places.get(key))), key])

    candidates = {name: entry["candidate"] for name, entry in queue.items() if "candidate" in entry}
    for key, job in rows("jobs").items():
        if job["type"] == "land":
            job["commits"] = [candidates.get(name, {}).get("commit", job["commit"]) for name in job["tickets"]]
        elif job.get("check"):
            job["check"] += f":{job['base']}"
        db.execute("UPDATE jobs SET data = ? WHERE key = ?", [encoded(job), key])

    # A check's result is now kept for the base that it was given, too.
    bases = {row["work"]["tree"]: row["work"]["base"] for row in tickets.values() if "work" in row}
    bases |= {each.get("tree"): queue[name].get("parent", "") for name, each in candidates.items()}
    for key in rows("checks"):
        db.execute("UPDATE checks SET key = ? WHERE key = ?", [f"{key}:{bases.get(key.partition(':')[0], '')}", key])

    pushes = old.get("pushes", {})
    shared = _picked(old, "serial tip tip_tree awaiting_cleanup=untidy outages spent_by_hour")
    shared |= {"push_due": pushes.get("due", False), "pushes": _picked(pushes, "error")}
    shared["run"] = _picked(old.get("run", {}), "paused stopping alert spent surveyed_at survey_due")
    db.execute("UPDATE shared SET data = ?", [encoded(shared)])
    db.execute("ALTER TABLE shared RENAME TO shared_state")  # an older `serve` that has it open can write no more
