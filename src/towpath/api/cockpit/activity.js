// A ticket's attempts, the latest first, each with its log.

import { get, ticketPath } from "./api.js";
import { h } from "./dom.js";
import { cost, duration, moment } from "./format.js";
import { logOf } from "./log.js";
import { dot, elapsed } from "./parts.js";
import { redraw, refresh } from "./screen.js";

// The engine's own attempts are known better by what they do than by the stage that they serve.
const NAMED_BY_ROLE = ["check", "update", "hooks"];

export function activityTab(id) {
  let attempts = null;
  const logs = new Map();
  // The latest attempt is open until a newer one starts, unless a person has touched it.
  const byPerson = new Map();
  let latest;

  const isOpen = (key) => byPerson.get(key) ?? key === latest;

  async function load() {
    const answer = (await get(ticketPath(id, "attempts"))).attempts;
    const newest = answer.findLast((each) => each.live || each.log_bytes)?.key;
    for (const { key } of answer) if (!logs.has(key)) logs.set(key, logOf(ticketPath(id, "attempts", key, "log")));
    const wanted = answer.filter(({ key }) => byPerson.get(key) ?? key === newest);
    await Promise.all(wanted.map(({ key }) => logs.get(key).load()));
    [attempts, latest] = [answer, newest];
  }

  function entry(attempt, findings) {
    const { key } = attempt;
    const onclick = () => {
      byPerson.set(key, !isOpen(key));
      redraw();
      refresh();
    };
    const keep = () => byPerson.set(key, true);
    return h("li.attempt", { key },
      h("button", { "aria-expanded": String(isOpen(key)), onclick }, summary(attempt, findings)),
      isOpen(key) && h("div", { onpointerdown: keep, onwheel: keep, onkeydown: keep }, logs.get(key).view()));
  }

  function view(ticket) {
    if (!attempts) return h("p.loading", "Loading…");
    if (!attempts.length) return h("p.nothing", "Once an agent starts, what it says and runs appears here.");
    return h("ol.card.attempts", attempts.toReversed().map((attempt) => entry(attempt, ticket.findings)));
  }

  return { label: "Activity", load, view };
}

function summary(attempt, findings) {
  const { stage, role, agent, model, live, outcome, usage, started_at: from, ended_at: to } = attempt;
  // A review that finds a fault has still finished well. Its finding is written at the same moment as its end.
  const finding = findings.find((each) => each.at === to);
  const text = finding?.summary ?? attempt.summary;
  const isFailure = finding || (outcome && !["finished", "stopped"].includes(outcome));
  return [
    dot(live ? "running" : isFailure ? "bad" : outcome === "finished" ? "good" : "queued"),
    h("strong", NAMED_BY_ROLE.includes(role) ? `${role}${stage === "merge" ? " to merge" : ""}` : stage),
    h("span.by", agent ? [agent, model].filter(Boolean).join(" / ") : "engine"),
    h("span.outcome.clip", { title: text }, text),
    usage?.cost_usd != null && h("span.cost", cost(usage)),
    live ? elapsed(from) : h("time", { title: `Started at ${moment(from)}` }, to ? duration(to - from) : "unfinished"),
  ];
}
