// What the engine measured about a ticket's tests. "Not measured" is never shown as a pass.

import { h } from "./dom.js";

export function evidence({ measured, lines, concerns, fail_without_change: proving }) {
  return h("section.evidence.card", { "aria-label": "Evidence" },
    h("h2", "Evidence"),
    h("p", { class: !measured && "muted" }, lines[0]),
    concerns.length > 0 && h("ul", concerns.map(concern)),
    lines.slice(1 + concerns.length).map((line) => h("p", line)),
    proving.length > 0 && names("Tests that fail without the change", proving));
}

function concern({ id, text, tests, accepted, standing }) {
  return h("li", { key: id, class: accepted.length ? "accepted" : "open" },
    h("p", text),
    h("p.muted", standing),
    tests.length > 3 && names("The tests", tests));
}

function names(label, tests) {
  return h("details", h("summary.muted", label), tests.map((test) => h("code", test)));
}
