// One ticket: its question, its way through the stages, and tabs for what was done.

import { activityTab } from "./activity.js";
import { get, ticketPath } from "./api.js";
import { ask } from "./ask.js";
import { decisions } from "./decisions.js";
import { diffTab } from "./diff.js";
import { h } from "./dom.js";
import { evidence } from "./evidence.js";
import { facts } from "./facts.js";
import { findings, history as happenings } from "./history.js";
import { icon } from "./icons.js";
import { badge, choice, elapsed, forgeLinks, problemNote, prose, ticketHref } from "./parts.js";
import { receipts } from "./receipts.js";
import { redraw, refresh } from "./screen.js";

export function ticketPage(id, query) {
  const tabs = {
    activity: activityTab(id),
    diff: diffTab(id),
    findings: { label: "Findings", view: findings },
    history: { label: "History", view: happenings },
  };
  let chosen = Object.hasOwn(tabs, query.get("tab")) ? query.get("tab") : null;
  let ticket, problem;

  async function load() {
    const latest = await get(ticketPath(id));
    chosen ??= latest.actions.includes("approve") ? "diff" : "activity";
    problem = await tabs[chosen].load?.(latest).then(() => null, (error) => error);
    ticket = latest;
  }

  function choose(name) {
    chosen = name;
    tabs[name].onOpen?.();
    history.replaceState(null, "", `${ticketHref(id)}?tab=${name}`);
    redraw();
    refresh();
  }

  function view() {
    // A decision is about the diff that the person saw, and the server refuses it if the work has moved on.
    const judged = { ...ticket, patch: tabs.diff.patchSeen() ?? ticket.patch };
    const isAsking = ticket.state === "needs_person";
    const totals = { diff: ticket.changed.length, findings: ticket.findings.length };
    const options = Object.entries(tabs).map(([name, { label }]) =>
      [name, [label, totals[name] > 0 && h("span", totals[name])]]);
    return [
      h("header.ticket-heading", heading(ticket), !isAsking && decisions(judged)),
      isAsking ? ask(judged) : ticket.reason && h("div.notice.waiting", icon("clock"), h("p", prose(ticket.reason))),
      receipts(ticket),
      ticket.patch && evidence(ticket.evidence),
      h("div.ticket",
        h("div.work",
          choice("View", options, chosen, choose),
          problem && problemNote(problem),
          h("div.tab", { key: chosen }, tabs[chosen].view(ticket))),
        facts(ticket)),
    ];
  }

  return { title: id, load, view };
}

function heading(ticket) {
  return h("div",
    h("h1", ticket.title),
    h("div.meta",
      badge(ticket.state),
      h("span.ticket-id", ticket.id),
      ticket.doing && h("span", `· ${ticket.doing} at ${ticket.stage} for `, elapsed(ticket.since)),
      forgeLinks(ticket)));
}
