// A ticket's attempts, the latest first, each with its log.

import { get, ticketPath } from "./api.js";
import { h } from "./dom.js";
import { cost, duration, moment } from "./format.js";
import { logOf } from "./log.js";
import { dot, elapsed } from "./parts.js";
import { redraw, refresh } from "./screen.js";

const ROLES = { check: "the check", update: "an update", probe: "the probe", hooks: "git hooks" };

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

  function entry(attempt) {
    const { key } = attempt;
    const onclick = () => {
      byPerson.set(key, !isOpen(key));
      redraw();
      refresh();
    };
    const keep = () => void byPerson.set(key, true);
    return h("li.attempt", { key },
      h("button", { "aria-expanded": String(isOpen(key)), onclick }, summary(attempt)),
      isOpen(key) && h("div", { onpointerdown: keep, onwheel: keep, onkeydown: keep }, logs.get(key).view()));
  }

  function view() {
    if (!attempts) return h("p.loading", "Loading…");
    if (!attempts.length) return h("p.nothing", "Once an agent starts, what it says and runs appears here.");
    return h("ol.card.attempts", attempts.toReversed().map(entry));
  }

  return { label: "Activity", load, view };
}

function summary({ stage, role, agent, model, live, outcome, summary: text, usage, started_at: from, ended_at: to }) {
  const isFailure = outcome && !["finished", "stopped"].includes(outcome);
  return [
    dot(live ? "running" : isFailure ? "bad" : "cancelled"),
    h("strong", stage),
    h("span.by", agent ? [agent, model].filter(Boolean).join(" / ") : (ROLES[role] ?? role)),
    h("span.outcome.clip", { title: text }, text),
    usage?.cost_usd != null && h("span.cost", cost(usage)),
    live ? elapsed(from) : h("time", { title: `Started at ${moment(from)}` }, to ? duration(to - from) : "unfinished"),
  ];
}
