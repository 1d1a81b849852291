import inspect
import textwrap

import pytest

from proof.night import Night
from proof.promises import PROMISES, Broken
from proof.simulate import failure_of
from towpath.rules import (
    accounts,
    candidates,
    convergence,
    decide,
    dispatch,
    merge_queue,
    pipeline,
    publishing,
    reclaiming,
    reconcile,
    stages,
    waits,
    write_sets,
)

# The promise, the rule that keeps it, and an edit that breaks the rule.
MUTANTS = [
    (0, pipeline.resume, "ask=None", "ask=ticket.ask"),
    (1, decide._finished, "has_new_work or ", ""),
    (1, publishing.published, "Pushes(True,", "Pushes(False,"),
    (1, stages._book, "draft=unfinished,", "draft=False,"),
    (2, reclaiming.why_files_stay, "if files.changed:", "if False:"),
    (2, reclaiming.why_files_stay, "if files.problem:", "if False:"),
    (2, decide._clean_up, "ticket and not ticket.job", "ticket"),
    (3, convergence.conclude, 'elif counts["unknown"]', "elif False"),
    (3, publishing.published, "backoff(failures), error)", 'backoff(failures), "")'),
    (4, accounts.outage_of, "turn.now < outage.until", "False"),
    (4, waits.judge, "blocked >= MOST_BLOCKED", "False"),
    (
        4,
        dispatch.Dispatch._begin_stage,
        "self._ask_approval(ticket, name)",
        "pipeline.give_receipt(self.turn, ticket, name)",
    ),
    (5, stages._written, 'work.patch in ("", ticket.patch_before_build)', "False"),
    (5, merge_queue.landed, 'result.outcome == "landed"', "True"),
    (6, dispatch.Dispatch.fill, "ticket.job or ", ""),
    (6, dispatch.Dispatch._begin_stage, "_ROLES[kind]", '"write"'),
    (7, dispatch.Dispatch._free_agent, "total() >= self.settings.slots", "total() >= 1"),
    (7, dispatch.Dispatch._free_agent, "total() >= self.settings.slots", "total() > self.settings.slots"),
    (7, dispatch.Dispatch.fill, "turn.reasons[ticket.id] = reason", "pass"),
    (7, write_sets.wanted, "settings.merge.uncontested", "()"),
    (8, write_sets.clash, "globs.overlap(own, pattern)", "own == pattern"),
    (8, merge_queue._land, "if _passed(slots, candidate):", "if True:"),
    (9, candidates.is_unfit, 'candidate.outcome != "built"', "not candidate.commit"),
    (9, accounts.eligible, 'stage != "arm"', "True"),
    (9, stages._reviewed, 'report.verdict == "pass"', "True"),
    (10, reconcile.correct_tickets, "ticket is None or ", "True or "),
    (11, stages._briefed, "if report.questions:", "if False:"),
    (11, pipeline.spend_try, "tries < turn.settings.attempts", "True"),
]


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_no_night_breaks_a_promise(first):
    assert list(filter(None, map(failure_of, range(first, first + 100)))) == []


@pytest.mark.parametrize("seed", [2581, 4870])
def test_a_pass_behind_a_conflict_leaves_the_head_of_the_queue_tested(seed):
    Night(seed).play()


def test_a_seed_tells_the_same_story_twice():
    nights = [Night(7), Night(7)]
    for night in nights:
        night.play()
    assert nights[0].story == nights[1].story != []


def test_every_promise_has_a_mutant():
    assert {mutant[0] for mutant in MUTANTS} == set(range(len(PROMISES) + 1))


@pytest.mark.parametrize(
    ("promise", "rule", "right", "wrong"), MUTANTS, ids=lambda value: getattr(value, "__name__", value)
)
def test_a_rule_broken_on_purpose_is_caught(monkeypatch, promise, rule, right, wrong):
    source, made = textwrap.dedent(inspect.getsource(rule)), {}
    assert source.count(right) == 1, "the rule has changed, so this mutant needs rewriting"
    exec(source.replace(right, wrong), rule.__globals__, made)
    monkeypatch.setattr(rule, "__code__", made[rule.__name__].__code__)
    for seed in range(2000):
        try:
            Night(seed).play()
        except Broken as broken:
            if broken.promise == promise:
                return
    pytest.fail("no night noticed")
