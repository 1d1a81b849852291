// The run as it goes: what needs a person, what each agent is doing, and where every open ticket stands.

import { openAddForm } from "./add.js";
import { ask, inOrderSeen } from "./ask.js";
import { h } from "./dom.js";
import { CLOSED, ago, compact, cost, count, number, short, tokens } from "./format.js";
import { icon } from "./icons.js";
import { badge, command, empty, more, section, tile, titleLink } from "./parts.js";
import { readChip } from "./read-mark.js";
import { slots } from "./slots.js";
import { stages } from "./stages.js";
import { summary, verdict } from "./verdict.js";

const MOST_LISTED = 6;
const PROGRESS = {
  waiting: "waiting",
  building: "running",
  testing: "running",
  landing: "running",
  passed: "good",
  failed: "bad",
  conflict: "bad",
  refused: "bad",
};

export function boardPage() {
  const steady = inOrderSeen();

  function view(board) {
    const { counts, needs_person: asking } = board;
    const open = counts.needs_person + counts.running + counts.waiting + counts.queued;
    return [
      h("h1.unseen", "Board"),
      glance(board, open),
      asking.length > 0 && section("Needs you", { total: counts.needs_person, kind: "needs_person" },
        h("div.asks", steady(asking).map((row) => ask(row, { isListed: true }))),
        more(counts.needs_person - asking.length, "needs_person")),
      open ? [slots(board), stages(board)] : nothingOpen(CLOSED.some((state) => counts[state])),
      open + counts.landed > 0 && h("div.pair", mergeQueue(board), landed(board)),
    ];
  }

  return { view };
}

function glance({ counts, slots: { busy, total }, usage }, open) {
  const { word, tone, atRisk, text } = summary(verdict);
  const asking = counts.needs_person;
  const spent = tokens(usage);
  return h("div.tiles",
    tile("Needs you", asking ? count(asking, "ticket") : "Nothing",
      `${asking ? "of " : ""}${count(open, "open ticket")}`,
      { href: `#/tickets${asking ? "?state=needs_person" : ""}`, tone: asking > 0 && "needs_person" }),
    tile("Agents at work", `${busy} of ${total}`,
      `${number(counts.waiting + counts.queued)} in line, ${number(counts.landed)} landed`, { href: "#/timeline" }),
    tile("Cost", usage.cost_usd == null && !spent ? "–" : cost(usage),
      spent ? `${compact(spent)} tokens, as reported` : "no tokens reported", { href: "#/report" }),
    tile("Work at risk", atRisk, `${word}: ${tone === "bad" ? "on this disk only" : text}`,
      { href: "#/convergence", tone }));
}

function nothingOpen(hasClosed) {
  return empty(hasClosed ? "No ticket is left open" : "No tickets yet",
    "Write down what should change. Agents build it, others review it, and it lands once it is tested.",
    h("button.primary", { onclick: openAddForm }, icon("plus"), "Write a ticket"),
    h("p", "Or have an agent draft several:"),
    command("towpath plan 'your goal'"));
}

function mergeQueue({ queue, base }) {
  const entry = (place, index) => h("li.entry", { key: place.id },
    h("span.place", index + 1),
    h("span.title.clip", titleLink(place)),
    place.commit && h("code", { title: "The merged result" }, short(place.commit)),
    badge(PROGRESS[place.state] ?? "waiting", place.state));
  return section("Merge queue", { total: queue.total, aside: `Tests up to ${queue.window} at once` },
    queue.total
      ? h("ol.card.list", queue.entries.map(entry))
      : h("p.nothing", `Reviewed work lines up here, and is tested on top of ${base} before it lands.`));
}

function landed({ landed: rows, counts, base }) {
  const entry = (row) => h("li.entry", { key: row.id },
    icon("check"),
    h("span.title.clip", titleLink(row)),
    readChip(row),
    row.commit && h("code", short(row.commit)),
    h("time", ago(row.since)));
  const aside = counts.landed > MOST_LISTED && h("a", { href: "#/tickets?state=landed" }, "See all");
  return section("Landed", { total: counts.landed, aside, kind: "landed" },
    rows.length
      ? h("ol.card.list", rows.slice(0, MOST_LISTED).map(entry))
      : h("p.nothing", `Nothing has landed on ${base} yet.`));
}
