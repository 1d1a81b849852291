from support.simulation import Simulation

from towpath.core.events import Steer
from towpath.model.attempt import Report, Result


def order_of(sim):
    return [job.ticket for job in sim.attempts("write")]


def test_a_wide_ticket_is_not_starved_by_narrow_ones():
    sim = Simulation()
    sim.duration = lambda job: sim.chance.uniform(10, 100)
    sim.add("first", ["src/first"])
    sim.add("wide", ["src/**"])
    for number in range(20):
        sim.add(f"narrow{number}", [f"src/{number}"])
    sim.add("elsewhere", ["docs"])
    sim.run()
    assert order_of(sim)[:3] == ["first", "elsewhere", "wide"]
    assert len(sim.landed()) == 23


def test_a_ticket_that_needs_a_person_keeps_only_what_it_changed():
    sim = Simulation(stages=["claim", "build", "gate", "merge"], stage={"gate": {"kind": "approval"}})
    sim.add("asks", ["src/**", "src/a"])
    sim.add("names", ["src/{A,z}"])
    sim.add("after", ["docs"], after=("asks",))
    for name, writes in {"covers": ["src/*"], "folder": ["src"], "beside": ["src/b"], "alone": []}.items():
        sim.add(name, writes)
    sim.run()
    assert set(order_of(sim)) == {"asks", "covers", "folder", "beside", "alone"}
    assert sim.reasons()["names"] == "Waits for asks, which holds src/a (asks needs a person)."


def test_started_tickets_finish_before_new_ones_begin_and_then_priority_decides():
    sim = Simulation(slots=1, stages=["claim", "build", "code-review", "merge"])
    sim.add("started", priority=-1)
    sim.start()
    sim.advance(1)
    sim.add("old")
    sim.add("urgent", priority=5)
    sim.advance()
    assert [job.ticket for job in sim.attempts()] == ["started"] * 2 + ["urgent"] * 2 + ["old"] * 2


def test_a_ticket_without_a_write_set_runs_alone_unless_its_brief_gives_it_one():
    for writes, side_by_side in (((), False), (("{}",), True)):
        sim = Simulation(stages=["claim", "brief", "build", "merge"], stage={"brief": {"agent": "agent"}})
        sim.agent = lambda job, w=writes: Result(
            "finished", report=Report(writes=tuple(p.format(job.ticket) for p in w))
        )
        sim.add("a", [])
        sim.add("b", [])
        sim.run()
        first, second = sim.attempts("write")
        assert (second.since - first.since < 60) == side_by_side


def test_an_agents_own_slots_leave_the_rest_to_others():
    sim = Simulation(agents={"agent": {"command": "x", "slots": 2}})
    for name in "abc":
        sim.add(name)
    sim.start()
    sim.advance(1)
    assert sim.reasons() == {"c": "Waits for agent, which may run only 2 at once."}


def test_append_only_paths_never_overlap():
    sim = Simulation()
    sim.add("a", ["a", "CHANGELOG.md"])
    sim.add("b", ["*.md"])
    sim.add("c", ["CHANGELOG.md"])
    sim.start()
    sim.advance(1)
    assert order_of(sim) == ["a", "b", "c"]


def test_pause_starts_no_agent_and_drain_finishes_only_the_started():
    sim = Simulation(slots=1, stages=["claim", "build", "code-review", "merge"])
    sim.add("a")
    sim.add("b")
    sim.start()
    sim.advance(1)
    sim.step(Steer("pause"))
    sim.advance(3600)
    assert len(sim.attempts()) == 1 and sim.decision.busy
    sim.step(Steer("drain"))
    sim.advance()
    assert (sim.landed(), len(sim.attempts())) == (["a"], 2)
