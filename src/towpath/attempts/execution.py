"""Runs an attempt's command or agent in its checkout, and says how it ended."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from towpath.agents import catalog, logins
from towpath.agents.adapter import Adapter, AgentState, Invocation
from towpath.agents.command import RESULT_FILE
from towpath.agents.loop_detection import MOST_RESUMES, LoopDetector
from towpath.agents.programs import program_name
from towpath.agents.registry import adapter_for
from towpath.attempts.folder import AttemptFolder, Progress, send_signal
from towpath.attempts.guard import foreign_ref_change, repo_guard, trace
from towpath.attempts.log import Log
from towpath.attempts.process_tree import Deadlines, Ending, ProcessTree
from towpath.checkouts import environment
from towpath.checkouts.checkout import Checkout
from towpath.core import budgets, checks
from towpath.core.events import Signal
from towpath.evidence.collector import Collector, report_path
from towpath.git import worktrees
from towpath.model import Result, Session, Spec, Usage, count, listed, one_line, replace, spoken, text_of
from towpath.model.attempt import PLAN_FOLDER, Outcome
from towpath.system import spawn
from towpath.system.wake_pipe import WakePipe

_PERSONS_OWN = ("hooks", "probe")  # they need git's folder, signing keys or the forge's login, so no sandbox


def is_confined(spec: Spec) -> bool:
    return spec.settings.sandbox and spec.role not in _PERSONS_OWN


def attempt_variables(spec: Spec, folder: AttemptFolder, checkout: Checkout) -> dict[str, str]:
    env = {
        **checkout.variables(),
        "TOWPATH_STAGE": spec.stage,
        "TOWPATH_ATTEMPT": str(spec.number),
        "TOWPATH_BASE": spec.base,
        "TOWPATH_COMMIT": spec.commit,
        **({"TOWPATH_PLAN": str(checkout.path / PLAN_FOLDER)} if spec.role == "plan" else {}),
    }
    if is_confined(spec):
        return env
    env |= trace.variables(repo_guard.trace_log(checkout.repo, spec.key))
    if spec.role == "hooks":  # they may ask who commits
        return env
    config, address = folder.path / "gitconfig", foreign_ref_change.address_of(checkout.repo, spec.key)
    return env | environment.signature(env, config, checkout.repo.common_dir, address)


class Execution:
    def __init__(
        self,
        spec: Spec,
        folder: AttemptFolder,
        checkout: Checkout,
        variables: dict[str, str],
        pipe: WakePipe,
        log: Log,
        save: Callable[[], None],
    ) -> None:
        """`save` takes a checkpoint."""
        self._spec = spec
        self._folder = folder
        self._checkout = checkout
        self._pipe = pipe
        self._log = log
        self._save = save
        self._save_at = time.monotonic() + spec.settings.checkpoint.every
        self._progress = Progress(str(checkout.path), time.time() - 2)  # start times are known only to the second
        self._spent = Usage()
        self._adapter: Adapter | None = None
        self._collector: Collector | None = None
        self._loops = LoopDetector(spec.settings.limits)
        self._cut: tuple[Outcome, str] | None = None
        self._warned_of_quiet = False
        self._terms = Deadlines(
            deadline=time.monotonic() + spec.timeout,
            must_stop=folder.must_stop,
            linger=spec.settings.linger if spec.agent or spec.role == "command" else 0,
            stall=spec.settings.stall_timeout if spec.agent else None,
        )
        self._env = {
            **variables,
            "TOWPATH_RESULT": str(folder.exchange / RESULT_FILE),
            "TOWPATH_TEST_REPORT": str(report_path(folder.exchange)),
            environment.ATTEMPT_MARKER: str(folder.path),
        }

    def run(self, stdin: str = "") -> Result:
        spec, exchange = self._spec, self._folder.exchange
        report_path(exchange).parent.mkdir(parents=True, exist_ok=True)
        if spec.role == "review":
            (exchange / "concerns.json").write_bytes(msgspec.json.encode(spec.concerns))
            self._env["TOWPATH_CONCERNS"] = str(exchange / "concerns.json")
        self._folder.write(self._progress)
        result = (
            self._run_agent() if spec.agent else self._run_check() if spec.role == "check" else self._run_command(stdin)
        )
        return replace(result, began=True, log=self._log.excerpt)

    def _run_check(self) -> Result:
        """A failed test fails the check, whatever its exit status."""
        collector = Collector(self._spec, self._checkout.path, self._folder.exchange, self._env["TMPDIR"])
        self._collector, self._env = collector, self._env | collector.variables()
        with collector.listening():
            result = self._run_command("")
        inventory = collector.inventory()
        worktrees.delete_folder(self._folder.exchange)
        if inventory.problem:
            self._log.note(f"Not all test results could be read: {inventory.problem}.")
        failed = [case.id for case in inventory.cases if case.has_failed]
        if failed and result.outcome in ("finished", "failed"):
            how = result.detail or f"{checks.named(self._spec.purpose)} exited 0."
            said = f"Its report has {count(len(failed), 'failed test')}: {listed(failed, 3)}."
            result = replace(result, outcome="failed", detail=f"{how} {said}")
        return replace(result, tests=inventory.packed())

    def _run_command(self, stdin: str) -> Result:
        spec = self._spec
        assert spec.command is not None
        self._log.note(f"$ {one_line(text_of(spec.command), 500)}")
        argv, env = spawn.argv_of(spec.command), self._env
        if spec.role not in _PERSONS_OWN:
            argv, env = self._checkout.confined(spec.command, env, [self._folder.exchange])
        source = self._folder.path / "stdin" if stdin else Path(os.devnull)
        source.write_text(stdin)
        ending = self._start(argv, env, source)
        outcome, how = self._outcome(ending)
        subject = {"check": checks.named(spec.purpose), "hooks": "A hook", "probe": "The probe"}
        return Result(outcome, how and f"{subject.get(spec.role, 'The command')} {how}.", exit_code=ending.exit_code)

    def _run_agent(self) -> Result:
        spec = self._spec
        ending, state = self._turn(spec.resume_prompt if spec.session else spec.prompt, spec.session)
        if spec.session and not (state.session or state.trouble or ending.cut):
            self._log.note("The earlier session could not be resumed; starting a new one.")
            ending, state = self._turn(spec.prompt, None)
        for _ in range(MOST_RESUMES):
            is_sound = state.completed and state.session and not (ending.cut or state.trouble)
            is_sound = is_sound and not (self._cut or budgets.exceeded(self._spent, spec.allowance))
            if not (is_sound and (ending.background_finished or state.cut_short)):
                break
            self._log.note("It ended its turn with work still running; resuming it to judge the result.")
            killed = "".join(f"\nThis was killed when your turn ended: {command}" for command in state.cut_short)
            ending, state = self._turn(spec.background_prompt + killed, state.session)
        outcome, how = self._outcome(ending)
        if state.trouble and (ending.cut == "stalled" or outcome not in ("stopped", "misconduct")):
            outcome, how = "trouble", f"stopped: {one_line(state.trouble.text, 1000).rstrip('.') or 'it is blocked'}"
        elif state.over_budget:
            outcome, how = "over_budget", "was stopped at its budget"
        elif outcome in ("finished", "failed") and (how or not state.completed):
            cause = f": {state.error.rstrip('.')}" if state.error else ""
            outcome, how = "failed", f"{how or 'did not finish its turn'}{cause}"
        return Result(
            outcome,
            how and f"{spec.agent_name} {how}.",
            exit_code=ending.exit_code,
            report=state.report,
            trouble=state.trouble if outcome == "trouble" else None,
            session=self._located(state.session) or self._progress.session,
            usage=self._spent,
            agent_error=state.error if outcome == "failed" and spec.agent and spec.agent.kind != "command" else "",
        )

    def _located(self, session: Session | None) -> Session | None:
        return session and replace(session, folder=str(self._checkout.path))

    def _turn(self, prompt: str, session: Session | None) -> tuple[Ending, AgentState]:
        spec, checkout = self._spec, self._checkout
        assert spec.agent is not None
        commands = tuple(filter(None, (spec.settings.check, spec.settings.check_quick)))
        call = Invocation(
            spec.agent_name,
            spec.agent,
            "write" if spec.role == "plan" else spec.role,
            self._folder.exchange,
            session,
            commands,
            None if spec.allowance.usd is None else spec.allowance.usd - (self._spent.cost_usd or 0),
            spec.settings.sandbox,
            f"{self._env['TMPDIR']}/.cache" if spec.settings.sandbox or catalog.is_sandboxed(spec.agent) else "",
        )
        adapter = self._adapter = adapter_for(call)
        argv, added = adapter.launch()
        payer = logins.payer(spec.agent, self._env)
        env = {name: value for name, value in self._env.items() if not (payer and name in payer.withheld)}
        env |= environment.own_caches(call.cache) if call.cache else {}
        env |= {**added, **spec.agent.env}
        git_dir = worktrees.git_dir_of(checkout.path) or checkout.path
        env |= environment.guard_rails(env, checkout.repo.home, git_dir, hide_forge=spec.agent.kind != "command")
        env |= environment.finding(program_name(spec.agent), env, self._folder.exchange / "bin")
        if spec.hooks and not spec.settings.sandbox:
            hooks = Path(spec.hooks.folder)
            env |= environment.own_hooks(env, self._folder.path / "hooks", checkout.repo, checkout.path, hooks)
        prompt_file = self._folder.path / "prompt.md"
        prompt_file.write_text(prompt, encoding="utf-8")
        if spec.settings.sandbox:
            state, settings = catalog.own_files(spec.agent, env)
            argv, env = checkout.confined(
                tuple(argv), env, [self._folder.exchange, *state], [self._folder.program, *settings], spec.agent
            )
        ending = self._start(argv, env, prompt_file)
        adapter.conclude()
        self._spent += adapter.state.usage
        return ending, adapter.state

    def _start(self, argv: list[str], env: dict[str, str], stdin: Path) -> Ending:
        try:
            tree = ProcessTree(self._pipe, self, self._terms)
            ending = tree.run(argv, self._checkout.path, env, stdin, in_order=self._collector is not None)
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            self.hear(f"Error: cannot start {argv[0]}: {error.strerror}", stderr=True)
            return Ending(127)
        if ending.leftovers_ended and not ending.cut:
            self._log.note(f"Ended {count(ending.leftovers_ended, 'leftover process', 'leftover processes')}.")
        return ending

    def _outcome(self, ending: Ending) -> tuple[Outcome, str]:
        if ending.cut == "stopped":
            return "stopped", "was stopped"
        if ending.cut == "timeout":
            return "timeout", f"did not end within {spoken(self._spec.timeout)}"
        if ending.cut == "stalled":
            quiet = f"stalled: no output, no file change and no CPU for {spoken(self._spec.settings.stall_timeout)}"
            last = self._log.excerpt.rsplit("\n", 1)[-1]
            return "misconduct", f"{quiet} (stall_timeout)" + (
                f". It last said: {one_line(last).rstrip('.')}" if last else ""
            )
        if self._cut and (ending.cut or self._cut[0] == "misconduct"):
            return self._cut
        if ending.exit_code == 0:
            return "finished", ""
        code = ending.exit_code or 0
        return "failed", f"exited {code}" if code > 0 else f"was killed by signal {-code}"

    def started(self, pid: int) -> None:
        self._record(replace(self._progress, pid=pid))

    def hear(self, line: str, *, stderr: bool) -> None:
        if self._adapter is None:
            if (text := self._collector.hear(line) if self._collector else line) is not None:
                self._log.line(text)
            return
        for activity in self._adapter.hear(line, stderr=stderr):
            self._log.add(activity)
            if self._cut is None and (alarm := self._loops.observe(activity)):
                if alarm.is_final:
                    self._cut = "misconduct", alarm.text.rstrip(".")
                else:
                    self._alert(alarm.text)

    def is_quiet(self, seconds: float) -> None:
        if not self._warned_of_quiet:
            self._warned_of_quiet = True
            self._alert(f"may have stalled: no output, no file change and no CPU for {spoken(seconds)}.")

    def _alert(self, text: str) -> None:
        send_signal(self._checkout.repo.state_dir, Signal(self._spec.key, "alert", f"{self._spec.agent_name} {text}"))

    def attend(self) -> float | None:
        self._log.flush()
        if self._adapter:
            state = self._adapter.state
            session = self._located(state.session) or self._progress.session
            self._record(replace(self._progress, session=session, usage=self._spent + state.usage))
            if not (self._cut or state.completed) and budgets.exceeded(self._progress.usage, self._spec.allowance):
                self._cut = "over_budget", "was stopped at its budget"
            if state.hopeless or self._cut:
                return None
        if time.monotonic() >= self._save_at:
            self._save()
            self._save_at = time.monotonic() + self._spec.settings.checkpoint.every
        return max(0.0, self._save_at - time.monotonic())

    def _record(self, progress: Progress) -> None:
        if progress != self._progress:
            self._progress = progress
            self._folder.write(progress)
