from towpath.agents.loop_detection import LoopDetector
from towpath.model.attempt import Activity
from towpath.model.settings import Limits


def alarms(*calls):
    """Each call is a command and its answer; None is a refusal. Returns (call number, is final) for each alarm."""
    conduct, found = LoopDetector(Limits()), []
    for number, (command, answer) in enumerate(calls, 1):
        conduct.observe(Activity("ran", command))
        ending = Activity("refused", command, "allow it") if answer is None else Activity("answered", answer)
        if alarm := conduct.observe(ending):
            found.append((number, alarm.is_final))
    return found


def test_a_streak_of_refusals_alerts_and_then_ends_the_attempt():
    assert alarms(*((f"gh {n}", None) for n in range(4))) == [(2, False), (4, True)]


def test_scattered_refusals_are_borne_unless_they_are_of_one_call():
    assert alarms(*(call for n in range(9) for call in ((f"gh {n}", None), (f"cat {n}", "")))) == []
    assert alarms(*(call for n in range(4) for call in (("gh", None), (f"cat {n}", ""))))[-1] == (7, True)


def test_one_command_with_one_answer_is_caught_whatever_its_timing_says():
    assert alarms(*(("pytest", f"1 failed in 0.{n}s") for n in range(5))) == [(3, False), (5, True)]


def test_testing_between_edits_is_not_repeating():
    assert alarms(*[("Edit: a.py", "ok"), ("pytest", "1 failed")] * 20) == []


def test_sleeping_and_polling_is_caught_even_if_the_answer_changes():
    assert alarms(*(call for n in range(5) for call in (("sleep 30", ""), ("ci", f"step {n}"))))[-1] == (9, True)
