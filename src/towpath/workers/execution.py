"""Runs an attempt's command or agent in its checkout, and says how it ended."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from towpath.agents import catalog
from towpath.agents.adapter import Account, Adapter, Call
from towpath.agents.adapters import adapter_for
from towpath.agents.command import RESULT_FILE
from towpath.git import trespass, worktrees
from towpath.model.attempt import PLAN_FOLDER, Outcome, Result, Spec
from towpath.model.duration import spoken
from towpath.model.event import Signal
from towpath.model.record import replace
from towpath.model.text import count, one_line
from towpath.model.ticket import Session
from towpath.model.usage import Usage
from towpath.rules import budgets
from towpath.rules.conduct import MOST_RESUMES, Conduct
from towpath.system import processes
from towpath.system.bell import Bell
from towpath.workers import environment, signals
from towpath.workers.checkout import Checkout
from towpath.workers.folder import AttemptFolder, Progress
from towpath.workers.log import Log
from towpath.workers.process_tree import Ending, ProcessTree, Terms

_PERSONS_OWN = ("hooks", "probe")  # they need git's folder, signing keys or the forge's login, so no sandbox


def attempt_variables(spec: Spec, folder: AttemptFolder, checkout: Checkout) -> dict[str, str]:
    env = {
        **checkout.variables(),
        "TOWPATH_STAGE": spec.stage,
        "TOWPATH_ATTEMPT": str(spec.number),
        "TOWPATH_BASE": spec.base,
        "TOWPATH_COMMIT": spec.commit,
        **({"TOWPATH_PLAN": str(checkout.path / PLAN_FOLDER)} if spec.role == "plan" else {}),
    }
    if spec.role == "hooks" or spec.settings.sandbox:  # the hooks' commit is the one that lands
        return env
    config, address = folder.path / "gitconfig", trespass.address_of(checkout.repo, spec.key)
    return env | environment.signature(env, config, checkout.repo.common_dir, address)


class Execution:
    def __init__(
        self,
        spec: Spec,
        folder: AttemptFolder,
        checkout: Checkout,
        variables: dict[str, str],
        bell: Bell,
        log: Log,
        save: Callable[[], None],
    ) -> None:
        """`save` takes a checkpoint."""
        self._spec = spec
        self._folder = folder
        self._checkout = checkout
        self._bell = bell
        self._log = log
        self._save = save
        self._save_at = time.monotonic() + spec.settings.checkpoint.every
        self._progress = Progress(str(checkout.path), time.time() - 2)  # start times are known only to the second
        self._spent = Usage()
        self._adapter: Adapter | None = None
        self._conduct = Conduct(spec.settings.limits)
        self._cut: tuple[Outcome, str] | None = None
        self._warned_of_quiet = False
        self._terms = Terms(
            deadline=time.monotonic() + spec.timeout,
            must_stop=folder.must_stop,
            linger=spec.settings.linger if spec.agent or spec.role == "command" else 0,
            stall=spec.settings.stall_timeout if spec.agent else None,
        )
        self._env = {
            **variables,
            "TOWPATH_RESULT": str(folder.exchange / RESULT_FILE),
            environment.ATTEMPT_MARKER: str(folder.path),
        }

    def run(self) -> Result:
        self._folder.exchange.mkdir(exist_ok=True)
        self._folder.write(self._progress)
        result = self._run_agent() if self._spec.agent else self._run_command()
        return replace(result, began=True, log=self._log.excerpt)

    def _run_command(self) -> Result:
        spec = self._spec
        assert spec.command is not None
        shown = spec.command if isinstance(spec.command, str) else " ".join(spec.command)
        self._log.note(f"$ {one_line(shown, 500)}")
        argv, env = processes.argv_of(spec.command), self._env
        if spec.role not in _PERSONS_OWN:
            argv, env = self._checkout.confined(spec.command, env, [self._folder.exchange])
        ending = self._start(argv, env, Path(os.devnull))
        outcome, how = self._outcome(ending)
        subject = {"check": "The check", "hooks": "The commit", "probe": "The probe"}.get(spec.role, "The command")
        return Result(outcome, how and f"{subject} {how}.", exit_code=ending.exit_code)

    def _run_agent(self) -> Result:
        spec = self._spec
        ending, account = self._turn(spec.resume_prompt if spec.session else spec.prompt, spec.session)
        if spec.session and not (account.session or account.trouble or ending.cut):
            self._log.note("The earlier session could not be resumed; starting a new one.")
            ending, account = self._turn(spec.prompt, None)
        for _ in range(MOST_RESUMES):
            is_sound = account.completed and account.session and not (ending.cut or account.trouble)
            is_sound = is_sound and not (self._cut or budgets.exceeded(self._spent, spec.allowance))
            if not (is_sound and (ending.background_finished or account.cut_short)):
                break
            self._log.note("It ended its turn with work still running; resuming it to judge the result.")
            killed = "".join(f"\nThis was killed when your turn ended: {command}" for command in account.cut_short)
            ending, account = self._turn(spec.background_prompt + killed, account.session)
        outcome, how = self._outcome(ending)
        if account.trouble and (ending.cut == "stalled" or outcome not in ("stopped", "misconduct")):
            outcome, how = "trouble", f"stopped: {account.trouble.text.rstrip('.')}"
        elif account.over_budget:
            outcome, how = "over_budget", "was stopped at its budget"
        elif outcome in ("finished", "failed") and (how or not account.completed):
            cause = f": {account.error.rstrip('.')}" if account.error else ""
            outcome, how = "failed", f"{how or 'did not finish its turn'}{cause}"
        return Result(
            outcome,
            how and f"{spec.agent_name} {how}.",
            exit_code=ending.exit_code,
            report=account.report,
            trouble=account.trouble if outcome == "trouble" else None,
            session=account.session or self._progress.session,
            usage=self._spent,
        )

    def _turn(self, prompt: str, session: Session | None) -> tuple[Ending, Account]:
        spec, checkout = self._spec, self._checkout
        assert spec.agent is not None
        commands = tuple(filter(None, (spec.settings.check, spec.settings.check_quick)))
        call = Call(
            spec.agent_name,
            spec.agent,
            "write" if spec.role == "plan" else spec.role,
            self._folder.exchange,
            session,
            commands,
            None if spec.allowance.usd is None else spec.allowance.usd - (self._spent.cost_usd or 0),
            spec.settings.sandbox,
        )
        adapter = self._adapter = adapter_for(call)
        argv, added = adapter.launch()
        env = {**self._env, **added, **spec.agent.env}
        git_dir = worktrees.git_dir_of(checkout.path) or checkout.path
        env |= environment.guard_rails(env, checkout.repo.home, git_dir, hide_forge=spec.agent.kind != "command")
        prompt_file = self._folder.path / "prompt.md"
        prompt_file.write_text(prompt, encoding="utf-8")
        if spec.settings.sandbox:
            state, settings = catalog.own_files(spec.agent, env)
            argv, env = checkout.confined(
                tuple(argv), env, [self._folder.exchange, *state], [self._folder.program, *settings]
            )
        ending = self._start(argv, env, prompt_file)
        adapter.conclude()
        self._spent += adapter.account.usage
        return ending, adapter.account

    def _start(self, argv: list[str], env: dict[str, str], stdin: Path) -> Ending:
        try:
            ending = ProcessTree(self._bell, self, self._terms).run(argv, self._checkout.path, env, stdin)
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
            self._log.line(line)
            return
        for activity in self._adapter.hear(line, stderr=stderr):
            self._log.add(activity)
            if self._cut is None and (alarm := self._conduct.observe(activity)):
                if alarm.is_final:
                    self._cut = "misconduct", alarm.text.rstrip(".")
                else:
                    self._alert(alarm.text)

    def is_quiet(self, seconds: float) -> None:
        if not self._warned_of_quiet:
            self._warned_of_quiet = True
            self._alert(f"may have stalled: no output, no file change and no CPU for {spoken(seconds)}.")

    def _alert(self, text: str) -> None:
        signals.send(self._checkout.repo.state, Signal(self._spec.key, "alert", f"{self._spec.agent_name} {text}"))

    def attend(self) -> float | None:
        self._log.flush()
        if self._adapter:
            account = self._adapter.account
            session = account.session or self._progress.session
            self._record(replace(self._progress, session=session, usage=self._spent + account.usage))
            if not (self._cut or account.completed) and budgets.exceeded(self._progress.usage, self._spec.allowance):
                self._cut = "over_budget", "was stopped at its budget"
            if account.hopeless or self._cut:
                return None
        if time.monotonic() >= self._save_at:
            self._save()
            self._save_at = time.monotonic() + self._spec.settings.checkpoint.every
        return max(0.0, self._save_at - time.monotonic())

    def _record(self, progress: Progress) -> None:
        if progress != self._progress:
            self._progress = progress
            self._folder.write(progress)
