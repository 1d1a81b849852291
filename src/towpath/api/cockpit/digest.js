// The night at a glance: what needs a person, what landed, riskiest first, and what is left to do.

import { ask, inOrderSeen } from "./ask.js";
import { attention, digestEntry, figures } from "./digest-entry.js";
import { h } from "./dom.js";
import { followUps } from "./follow-ups.js";
import { compact, cost, count, moment, number, tokens } from "./format.js";
import { getDigest, keepOrder, readingHref } from "./night.js";
import { paced } from "./paced.js";
import { choice, command, empty, keyHints, pageHeading, prose, section, tile } from "./parts.js";
import { readButton, toggleRead } from "./read-mark.js";
import { redraw } from "./screen.js";

const SPANS = [[0, "Last night"], [3, "3 days"], [7, "Week"], [30, "Month"], [36500, "All"]];
const AT_ONCE = 50;

export function digestPage(query) {
  const days = Math.max(0, Number(query.get("days")) || 0);
  const steady = inOrderSeen();
  const most = {};
  let digest;

  const having = (state) => digest.tickets.filter((entry) => entry.state === state);

  const load = paced(async () => {
    digest = await getDigest(days);
    keepOrder([...steady(having("needs_person")), ...digest.tickets.filter((e) => e.state !== "needs_person")], days);
  });

  /** A long list comes a part at a time. */
  function group(name, rows, options, draw) {
    const shown = most[name] ?? AT_ONCE;
    const onclick = () => {
      most[name] = shown + AT_ONCE;
      redraw();
    };
    return rows.length > 0 && section(name, { total: rows.length, ...options },
      draw(rows.slice(0, shown)),
      rows.length > shown && h("button.more", { onclick }, `Show more (${number(rows.length - shown)} left)`));
  }

  function view(board) {
    const list = (entries) => h("ol.card.list.digest", entries.map((entry) => digestEntry(entry, board)));
    const cards = (entries) => h("div.asks", entries.map((entry) => question(entry, board)));
    const look = (span) => (location.hash = `#/digest${span ? `?days=${span}` : ""}`);
    const about = digest.since ? `since ${moment(digest.since)}` : "from the start";
    return [
      pageHeading("Digest", `What happened on ${digest.base} ${about}.`, choice("How far back", SPANS, days, look)),
      totals(digest.totals, having("landed")),
      group("Needs you", steady(having("needs_person")), { kind: "needs_person" }, cards),
      group("Landed", having("landed"), { kind: "landed", aside: "Riskiest first" }, list),
      group("Reverted", having("reverted"), { kind: "reverted" }, list),
      group("Answered", having("answered"), { kind: "answered", aside: "Closed with no change" }, list),
      !digest.tickets.length && empty("Nothing to read", "No ticket needs you, and none has landed in this time."),
      group("Proposed follow-ups", digest.follow_ups, {}, followUps),
      group("Left to do", digest.to_do, {}, chores),
      digest.tickets.length > 0 && keyHints({ j: "next", k: "previous", Enter: "open", m: "mark as read" }),
    ];
  }

  function markFocused() {
    const id = document.activeElement.closest("[data-ticket]")?.dataset.ticket;
    const entry = digest?.tickets.find((each) => each.id === id);
    if (entry) toggleRead(entry);
  }

  return { load, view, keys: { j: () => moveFocus(1), k: () => moveFocus(-1), m: markFocused } };
}

function moveFocus(step) {
  const entries = [...document.querySelectorAll("main [data-ticket]")];
  const at = entries.findIndex((entry) => entry.contains(document.activeElement));
  const next = entries[at < 0 ? 0 : at + step];
  next?.querySelector("a.title").focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

/** The board's card adds the end of the log and the links to the forge. */
function question(entry, board) {
  const card = board.needs_person.find((each) => each.id === entry.id && each.question === entry.question);
  const row = { ...card, ...entry, detail: entry.detail || card?.detail };
  const isQuoted = entry.summary === entry.detail || entry.reason?.endsWith(entry.summary);
  const about = [
    !isQuoted && entry.summary && h("p.summary", prose(entry.summary)),
    attention(entry),
    figures(entry, board),
  ];
  return ask(row, { isListed: true, href: readingHref(entry), mark: readButton(entry), about });
}

function totals({ landed, needs_person: asking, reverted, answered, open, added, removed, usage }, entries) {
  const unread = entries.filter((entry) => !entry.is_read);
  const risky = unread.filter((entry) => entry.attention.length).length;
  const others = [reverted && `${number(reverted)} reverted`, answered && `${number(answered)} answered`];
  const spent = tokens(usage);
  return h("div.tiles", { role: "group", "aria-label": "Totals" },
    tile("Needs you", asking ? count(asking, "ticket") : "Nothing", `${count(open, "other")} still open`,
      { tone: asking > 0 && "needs_person" }),
    tile("Landed", count(landed, "ticket"),
      [`+${number(added)} −${number(removed)}`, ...others].filter(Boolean).join(", ")),
    tile("Left to read", unread.length ? `${number(unread.length)} of ${number(landed)}` : "Nothing",
      `${risky ? number(risky) : "none"} with a reason for attention`, { tone: landed > 0 && !unread.length && "good" }),
    tile("Cost", usage.cost_usd == null && !spent ? "–" : cost(usage),
      spent ? `${compact(spent)} tokens, as reported` : "no tokens reported"));
}

function chores(toDo) {
  return h("ul.card.list", toDo.map((chore) =>
    h("li.chore", h("p", prose(chore.text)), chore.command && command(chore.command))));
}
