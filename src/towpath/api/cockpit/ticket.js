// One ticket: its question, its way through the stages, and tabs for what was done.

import { activityTab } from "./activity.js";
import { get, ticketPath } from "./api.js";
import { ask } from "./ask.js";
import { change } from "./change.js";
import { commentsOn } from "./comments.js";
import { decisions } from "./decisions.js";
import { diffTab } from "./diff.js";
import { attention } from "./digest-entry.js";
import { h } from "./dom.js";
import { evidence } from "./evidence.js";
import { facts } from "./facts.js";
import { followUps } from "./follow-ups.js";
import { findings, history as happenings } from "./history.js";
import { icon } from "./icons.js";
import { findPlace, placeOf } from "./night.js";
import { badge, choice, elapsed, forgeLinks, problemNote, prose, section, ticketHref, ticketLink } from "./parts.js";
import { readChip, toggleRead } from "./read-mark.js";
import { readingBar, turn } from "./reading-bar.js";
import { receipts } from "./receipts.js";
import { review } from "./review.js";
import { redraw, refresh } from "./screen.js";
import { toast } from "./toasts.js";

const IN_THE_DIGEST = ["needs_person", "landed", "reverted", "answered"];

export function ticketPage(id, query) {
  const tabs = {
    activity: activityTab(id),
    diff: null, // it needs the comments, which are kept by repository
    findings: { label: "Findings", view: findings },
    history: { label: "History", view: happenings },
  };
  let chosen = Object.hasOwn(tabs, query.get("tab")) ? query.get("tab") : null;
  let ticket, problem, comments, reviewView;

  async function load(board) {
    const latest = await get(ticketPath(id));
    comments ??= commentsOn(board.name, latest.id);
    reviewView ??= review(comments);
    tabs.diff ??= diffTab(id, comments);
    // The page does not wait for its place in the digest, and is of use without one.
    const isNewThere = latest.state !== ticket?.state && IN_THE_DIGEST.includes(latest.state);
    if (isNewThere) findPlace(latest.id).then(redraw, redraw);
    chosen ??= latest.actions.includes("approve") && latest.question !== "no_change" ? "diff" : "activity";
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

  function mark() {
    const isBehind = (tabs.diff.patchSeen() ?? ticket.patch) !== ticket.patch;
    if (isBehind && !ticket.is_read) toast("The work has changed since the diff that you read. Look at the new one.");
    else toggleRead(ticket);
  }

  function view() {
    // A decision is about the diff that the person saw, and the server refuses it if the work has moved on.
    const judged = { ...ticket, patch: tabs.diff.patchSeen() ?? ticket.patch };
    const digested = placeOf(ticket.id)?.entry;
    const isAsking = ticket.state === "needs_person";
    const totals = { diff: ticket.changed.length, findings: ticket.findings.length };
    const options = Object.entries(tabs).map(([name, { label }]) =>
      [name, [label, totals[name] > 0 && h("span", totals[name])]]);
    return [
      h("header.ticket-heading", heading(ticket), !isAsking && decisions(judged)),
      isAsking ? ask(judged) : ticket.reason && h("div.notice.waiting", icon("clock"), h("p", prose(ticket.reason))),
      digested?.patch === ticket.patch && attention(digested),
      change(ticket),
      receipts(ticket),
      ticket.patch && evidence(ticket.evidence),
      h("div.ticket",
        h("div.work",
          choice("View", options, chosen, choose),
          problem && problemNote(problem),
          h("div.tab", { key: chosen }, tabs[chosen].view(ticket)),
          reviewView(judged, tabs.diff.versionSeen() ?? ticket.patch ?? ticket.diffstat.head),
          sequels(ticket)),
        facts(ticket)),
      readingBar(ticket, comments.written().length, mark),
    ];
  }

  const go = (way) => () => turn(ticket?.id ?? id, way);
  return { title: id, load, view, keys: { j: go("next"), k: go("previous"), m: () => ticket && mark() } };
}

/** What agents have proposed, and the tickets that the person's own words became. Such a note begins with the id. */
function sequels({ follow_ups: proposed, history: notes }) {
  const made = notes.filter((note) => note.kind === "followed_up").map(({ text }) => {
    const [, id, words] = /^(\S*)[^:]*:? ?(.*)/.exec(text);
    return h("li.row", { key: id }, ticketLink(id), h("span.muted", words));
  });
  const total = proposed.length + made.length;
  return total > 0 && section("Follow-ups", { total }, followUps(proposed, made));
}

function heading(ticket) {
  return h("div",
    h("h1", ticket.title),
    h("div.meta",
      badge(ticket.state),
      h("span.ticket-id", ticket.id),
      readChip(ticket),
      ticket.doing && h("span", `· ${ticket.doing} at ${ticket.stage} for `, elapsed(ticket.since)),
      forgeLinks(ticket)));
}
