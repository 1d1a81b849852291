// What happened to a ticket, and what was found wrong with it, the latest first.

import { h } from "./dom.js";
import { moment, number } from "./format.js";
import { badge, dot, prose } from "./parts.js";

const MOST = 500;
const TONES = {
  landed: "good",
  approved: "good",
  receipt: "good",
  failed: "bad",
  conflict: "bad",
  rejected: "bad",
  needs_person: "needs_person",
  limited: "waiting",
  told: "running",
  followed_up: "running",
  proposed: "waiting",
  dropped: "cancelled",
  reverted: "reverted",
  restored: "good",
  no_change: "answered",
};
const PREFIXES = {
  added: "Added: ",
  answered: "Answered: ",
  rejected: "Rejected: ",
  receipt: "Receipt: ",
  told: "Told: ",
};

const latestFirst = (items, draw) => items.map((item, key) => [item, key]).slice(-MOST).reverse().map(draw);

export function findings(ticket) {
  if (!ticket.findings.length) return h("p.nothing", "No review, check or person has found a fault so far.");
  return h("ol.card.list", latestFirst(ticket.findings, ([finding, key]) =>
    h("li.finding", { key },
      h("div.meta", finding.open ? badge("bad", "Open") : badge("queued", "Earlier"),
        h("span", finding.stage), h("time", moment(finding.at))),
      h("p", prose(finding.summary)),
      finding.detail && finding.detail !== finding.summary && h("pre.detail", { tabindex: 0 }, finding.detail))));
}

export function history(ticket) {
  // The receipt that follows says more than that an attempt finished.
  const entries = ticket.history.filter((entry) => entry.text !== "Finished.");
  const left = entries.length - MOST;
  return h("ol.card.history",
    latestFirst(entries, ([entry, key]) =>
      h("li", { key },
        h("time", moment(entry.at)),
        dot(TONES[entry.kind] ?? "queued"),
        h("span.muted", entry.stage),
        h("div", h("p.verbatim", PREFIXES[entry.kind], prose(entry.text)),
          entry.detail && h("details", h("summary.muted", "Details"), h("pre.detail", entry.detail))))),
    left > 0 && h("li", h("p.older", prose(`\`towpath show ${ticket.id}\` has the ${number(left)} before these.`))));
}
