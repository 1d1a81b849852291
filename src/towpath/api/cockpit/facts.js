// What a ticket asks for, what it has cost, and where its work is kept.

import { h } from "./dom.js";
import { ago, cost, number, short, tokensIn } from "./format.js";
import { command, prose, ticketLink } from "./parts.js";

const MOST_PATHS = 20;
const MOST_CHECKPOINTS = 5;

export function facts(ticket) {
  return h("aside.facts.card", description(ticket), spending(ticket.usage), whereabouts(ticket));
}

function description({ body, answers, writes, after, priority, accept, refactor }) {
  const paths = writes.slice(0, MOST_PATHS).map((path) => h("code", path));
  return h("section", { key: "ticket" }, h("h2", "Ticket"),
    body ? h("p.body", prose(body)) : h("p.muted", "It has no description."),
    answers.map(({ question, text }) => h("blockquote", h("p.muted", question), h("p", text))),
    pairs({
      Writes: writes.length ? [paths, writes.length > MOST_PATHS && "and more"] : "not declared",
      After: after.length > 0 && after.map((id) => ticketLink(id)),
      Priority: priority !== 0 && number(priority),
      Accept: accept && h("code", accept),
      Refactor: refactor && "yes",
    }));
}

function spending(usage) {
  return h("section", { key: "cost" }, h("h2", "Cost", h("span", cost(usage))),
    tokensIn(usage) + usage.output_tokens > 0 && pairs({
      "Tokens in": number(tokensIn(usage)),
      "Tokens out": number(usage.output_tokens),
      "Cache read": number(usage.cache_read_tokens),
    }));
}

function whereabouts({ state, branch, commit, checkpoints, pushed, pushed_at: pushedAt, worktree }) {
  const hasLanded = state === "landed" || state === "reverted";
  const isKept = !hasLanded && checkpoints.length > 0;
  const latest = checkpoints.toSorted((a, b) => b.at - a.at).slice(0, MOST_CHECKPOINTS);
  return (commit || branch || isKept) && h("section", { key: "work" }, h("h2", "Where the work is"),
    pairs({
      Branch: branch && h("code", branch),
      [hasLanded ? "Landed as" : "Commit"]: commit && h("code", short(commit)),
      Checkpoints: isKept && latest.map((each) => h("span", h("code", short(each.commit)), `, ${ago(each.at)}`)),
      Pushed: isKept && (pushed && pushedAt ? ago(pushedAt) : "not yet"),
    }),
    worktree && !hasLanded && h("details", h("summary.muted", "Worktree"), command(worktree)));
}

function pairs(values) {
  return h("dl", Object.entries(values).filter(([, value]) => value).map(([name, value]) =>
    [h("dt", { key: name }, name), h("dd", { key: name }, value)]));
}
