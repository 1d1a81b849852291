// Tickets that an agent has proposed. Each waits until a person queues it or drops it.

import { post } from "./api.js";
import { h } from "./dom.js";
import { confirmDone } from "./outcome.js";
import { prose, ticketLink } from "./parts.js";
import { redraw, refresh } from "./screen.js";
import { toast } from "./toasts.js";

// A settled one stays here until the next load takes it off the page, so that it is not settled twice.
const settling = new Set();

export function followUps(proposed, ...more) {
  return h("ul.card.list", proposed.map(proposal), more);
}

function proposal({ id, ticket, title, body, by }) {
  const button = (selector, order, label) => {
    // The second half of a double click would fall on the next one, which has moved up.
    const onclick = (event) => event.detail > 1 || settle(id, order);
    return h(selector, { onclick, "aria-disabled": settling.has(id) && "true" }, label);
  };
  return h("li.proposal", { key: id, "aria-label": id },
    h("div.gist",
      h("p.title", title),
      body && h("p.verbatim", prose(body)),
      h("p.meta", h("span", `Proposed by ${by} on `, ticketLink(ticket)))),
    h("div.row", button("button", "queue", "Queue"), button("button.quiet", "drop", "Drop")));
}

async function settle(id, order) {
  if (settling.has(id)) return;
  settling.add(id);
  redraw();
  try {
    confirmDone(await post(`follow-ups/${encodeURIComponent(id)}/${order}`), { needsEngine: order === "queue" });
  } catch (problem) {
    settling.delete(id);
    toast(problem.message, "bad");
  }
  refresh();
}
