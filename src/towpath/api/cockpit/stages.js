// The open tickets, in one column for each stage.

import { h } from "./dom.js";
import { STATES, number } from "./format.js";
import { dot, elapsed, forgeLinks, more, prose, scroller, section, titleLink } from "./parts.js";

const MOST_IN_A_COLUMN = 8;

export function stages(board) {
  const columns = board.stages.map((stage) => column(stage, board.needs_person));
  return section("Stages", {}, scroller("Tickets by stage", h("div.stages", columns)));
}

function column(stage, asking) {
  const all = [...asking.filter((row) => row.stage === stage.name), ...stage.tickets];
  const shown = all.filter((row, place) => place < MOST_IN_A_COLUMN || row.state === "running");
  const total = stage.total + stage.needs_person;
  return h("section.stage", { key: stage.name, class: !total && "vacant", "aria-label": stage.name },
    h("h3", { title: stage.agent && `Agent: ${stage.agent}` },
      stage.name, total > 0 && h("span.total", number(total))),
    h("ul", shown.map(card)),
    more(total - shown.length));
}

function card(row) {
  const isRunning = row.state === "running";
  return h("li.boat.card", { key: row.id, class: row.state },
    titleLink(row),
    h("div.meta",
      h("span.state", dot(row.state), isRunning ? row.doing : STATES[row.state]),
      isRunning && elapsed(row.since),
      forgeLinks(row)),
    row.reason && row.state !== "needs_person" && h("p.reason", prose(row.reason)));
}
