// Where time, tokens and failures went.

import { get } from "./api.js";
import { h } from "./dom.js";
import { compact, cost, count, duration, number, percent, tokens, tokensIn } from "./format.js";
import { empty, pageHeading, prose, scroller, section, ticketLink, tile } from "./parts.js";
import { paced } from "./paced.js";

const MOST_TICKETS = 30;
const COLUMNS = {
  Cost: (line) => (line.attempts ? cost(line.usage, line.unpriced_attempts) : "–"),
  Starts: (line) => number(line.attempts),
  "Set-up": (line) => duration(line.setup_seconds),
  Working: (line) => duration(line.working_seconds),
  Waiting: (line) => duration(line.waiting_seconds),
  In: (line) => compact(tokensIn(line.usage)),
  Out: (line) => compact(line.usage.output_tokens),
  "Cache read": (line) => compact(line.usage.cache_read_tokens),
  Reviews: (line) => number(line.review_rounds),
  Failures: (line) => h("span", { class: line.failures > 0 && "failures" }, number(line.failures)),
};

const OUTCOMES = {
  "Changed the outcome": (line) => (line.verdicts ? `${number(line.changed_outcome)} of ${number(line.verdicts)}` : "–"),
  Skipped: (line) => number(line.skipped),
};
const ACTIVITIES = { setup: "set-up", merging: "merging and hooks" };

const hasFigures = (line) => line.attempts || line.skipped || line.setup_seconds || line.working_seconds || line.waiting_seconds || line.failures;

export function reportPage() {
  let report;
  const load = paced(async () => (report = await get("report", { limit: MOST_TICKETS })));
  const view = () => [
    pageHeading("Report", "Where time and money went, running attempts included."),
    report.total.attempts || report.total.setup_seconds
      ? content(report)
      : empty("No agent has finished a turn yet", "After the first `towpath run`, this shows what each stage costs."),
  ];
  return { load, view };
}

function content(report) {
  const stages = report.stages.filter((line) => line.attempts || line.working_seconds || line.failures);
  const isCut = report.tickets.length >= MOST_TICKETS;
  return [
    totals(report),
    h("div.charts",
      bars(`The ${duration(report.seconds)} that the engine ran`,
        report.time.map((part) => ({ ...part, name: ACTIVITIES[part.name] ?? part.name })),
        (part) => part.seconds, duration, "waiting"),
      bars("Tokens by stage", stages, (line) => tokens(line.usage), compact, "running"),
      bars("Failures by stage", stages, (line) => line.failures, number, "bad")),
    advice(report),
    section("Stages", {}, table("Stage", report.stages.filter((line) => line.name && hasFigures(line)), undefined, OUTCOMES)),
    section("Agents and models", {}, table("Agent", report.models.filter((line) => line.name))),
    section("Tickets", { aside: isCut && `The ${MOST_TICKETS} that took longest` },
      table("Ticket", report.tickets.filter(hasFigures), ticketLink)),
  ];
}

function totals({ total, slots_busy: busy, landed, cost_per_landed: each }) {
  const { usage, unpriced_attempts: unpriced } = total;
  return h("div.tiles",
    tile("Cost", cost(usage, unpriced),
      unpriced ? `${count(unpriced, "start")} reported no cost` : `over ${count(total.attempts, "start")}`),
    tile("For each landed ticket", cost({ cost_usd: each }, unpriced), `${count(landed, "ticket")} landed`),
    tile("Tokens", compact(tokens(usage)), `and ${compact(usage.cache_read_tokens)} read from the cache`),
    tile("Slots busy", busy == null ? "unknown" : percent(busy), "while the engine ran"));
}

function bars(name, lines, measure, spell, tone) {
  const most = Math.max(...lines.map(measure)) || 1;
  return h("section.card.chart", { "aria-label": name }, h("h2", name),
    h("dl.bars", { class: tone }, lines.map((line) => [
      h("dt", line.name),
      h("dd", h("span.track", h("span", { style: { width: percent(measure(line) / most) } })), spell(measure(line))),
    ])));
}

function advice({ saving, conflicts, flaky_checks: flaky }) {
  const money = saving?.cost_usd ? ` and ${cost(saving)}` : "";
  const items = [
    ...(saving ? [saving] : []).map(({ setting, value, why, seconds }) =>
      h("li", h("p", h("code", `${setting} = ${value}`), ` would save most: about ${duration(seconds)}${money}.`),
        h("p.muted", prose(why)))),
    ...conflicts.map(({ path, times, cure }) =>
      h("li", h("p", h("code", path), ` conflicted ${count(times, "time")}.`), h("p.muted", cure))),
    ...Object.entries(flaky).slice(0, MOST_TICKETS).map(([id, times]) =>
      h("li", "For ", ticketLink(id), `, the check failed and then passed on the same tree ${count(times, "time")}.`)),
  ];
  return items.length > 0 && section("Worth fixing", {}, h("ul.card.list", items));
}

function table(name, lines, label = (text) => text, more = {}) {
  const columns = { ...COLUMNS, ...more };
  return h("div.card", scroller(`By ${name.toLowerCase()}`, h("table.figures",
    h("thead", h("tr", [name, ...Object.keys(columns)].map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", lines.map((line) => h("tr", { key: line.name },
      h("th", { scope: "row" }, label(line.name)),
      Object.values(columns).map((cell) => h("td", cell(line)))))))));
}
