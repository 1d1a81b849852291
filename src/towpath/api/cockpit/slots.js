// What each agent is doing now, and how many slots are free.

import { h } from "./dom.js";
import { cost, count } from "./format.js";
import { badge, dot, elapsed, prose, section, titleLink } from "./parts.js";

export function slots(board) {
  const working = board.stages.flatMap((stage) => stage.tickets).filter((row) => row.holds_slot);
  const free = board.slots.total - board.slots.busy;
  return section("Slots", {},
    h("ul.card.list",
      working.toSorted((a, b) => a.id.localeCompare(b.id)).map(slot),
      free > 0 && h("li.slot.idle",
        h("span.who", dot("queued"), free === 1 ? "1 free" : `${free} free`),
        h("p", prose(whyFree(board))))));
}

function slot(row) {
  return h("li.slot", { key: row.id },
    h("span.who", dot("running"), h("span.clip", row.doing)),
    h("span.title.clip", titleLink(row)),
    badge("running", row.stage),
    h("code.said.clip", { title: row.last_line }, row.last_line || "Nothing printed yet"),
    elapsed(row.since),
    h("span.cost", { title: "The ticket so far" }, row.usage.cost_usd != null && cost(row.usage)));
}

function whyFree({ engine, counts }) {
  if (!engine.running) return "No engine is running. Start one with `towpath run`.";
  if (engine.stopping) return "The engine is stopping.";
  if (engine.paused) return "The engine is paused.";
  const inLine = counts.waiting + counts.queued;
  return inLine ? `${count(inLine, "ticket")} cannot start yet; the reasons are below.` : "No ticket needs an agent.";
}
