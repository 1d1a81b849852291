// What a person is told and asked before a revert: the tickets that depend on this one, and whether to take them too.

import { get, ticketPath } from "./api.js";
import { h } from "./dom.js";
import { badge, ticketLink } from "./parts.js";
import { redraw } from "./screen.js";

export const revertVerb = {
  label: "Revert",
  warn: "Its inverse goes through the queue and the check, and lands as a new commit.",
  send: "Revert it",
  prepare: async (ticket) => ({ standing: (await get(ticketPath(ticket.id, "dependents"))).tickets, isAll: false }),
  fields,
  body: ({ isAll }) => ({ with_dependents: isAll }),
};

function fields(prepared) {
  if (!prepared) return h("p.muted", "Looking for tickets that depend on it…");
  const { standing } = prepared;
  if (!standing.length) return h("p.muted", "No other ticket depends on it.");
  const onchange = (event) => {
    prepared.isAll = event.target.checked;
    redraw();
  };
  const created = (node) => (node.checked = prepared.isAll);
  return h("div.standing",
    h("strong", standing.length > 1 ? "These tickets depend on it:" : "This ticket depends on it:"),
    h("ul", standing.map(({ id, title, is_landed: isLanded }) =>
      h("li.row", { key: id }, isLanded ? badge("landed") : badge("queued", "Open"), ticketLink(id), title))),
    h("label.tick", h("input", { type: "checkbox", created, onchange }),
      `Take ${standing.length > 1 ? "them" : "it"} too: revert what has landed, and cancel what is open`));
}
