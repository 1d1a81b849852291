// Small pieces that every page uses.

import { h } from "./dom.js";
import { STATES, duration, now, number } from "./format.js";
import { icon } from "./icons.js";
import { toast } from "./toasts.js";

export const ticketHref = (id) => `#/tickets/${encodeURIComponent(id)}`;
export const ticketLink = (id) => h("a.ticket-id", { href: ticketHref(id) }, id);
export const titleLink = (row, href = ticketHref(row.id)) => h("a.title", { href }, row.title);
export const badge = (state, text = STATES[state]) => h("span.badge", { class: state }, text);
export const dot = (state) => h("span.dot", { class: state, "aria-hidden": "true" });

/** The engine writes commands between backticks. */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, place) => (place % 2 ? h("code", part) : part));
}

export function section(name, { total, aside, kind } = {}, ...content) {
  return h("section", { key: name, class: kind, "aria-label": name },
    h("header.heading",
      h("h2", name, total > 0 && h("span.total", number(total))),
      aside && h("div.aside", aside)),
    content);
}

export function pageHeading(name, about, ...controls) {
  return h("header.page-heading", h("div", h("h1", name), h("p.muted", about)), h("div.row", controls));
}

export function empty(heading, text, ...more) {
  return h("div.empty", h("h2", heading), h("p", prose(text)), more);
}

export function problemNote(problem) {
  return h("div.notice.bad", { role: "alert" }, icon("warning"),
    h("div", h("p", prose(problem.message)), (problem.hints ?? []).map((hint) => h("p.hint", prose(hint)))));
}

export function tile(label, value, note, { href, tone } = {}) {
  return h(href ? "a.tile" : "div.tile", { href, class: tone },
    h("span.label", label), h("strong", value), h("span.note", note));
}

export function command(text) {
  const onclick = async (event) => {
    const code = event.currentTarget.previousSibling;
    try {
      await navigator.clipboard.writeText(text);
      toast("Copied.");
    } catch {
      getSelection().selectAllChildren(code);
      toast("The browser would not copy it, so it is selected for you to copy.");
    }
  };
  return h("div.command", h("code", text),
    h("button.quiet.small", { type: "button", onclick, "aria-label": `Copy ${text}` }, icon("copy"), "Copy"));
}

/** Buttons of which one is chosen. `options` is a list of [value, label]. */
export function choice(label, options, chosen, choose) {
  return h("div.choice", { role: "group", "aria-label": label }, options.map(([value, text]) =>
    h("button", { type: "button", "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text)));
}

/** A box that scrolls by itself, and that the keyboard can reach. */
export function scroller(label, ...content) {
  return h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, content);
}

/** A forge's address is data like any other, so only the web's own schemes become links. */
export function forgeLinks(row) {
  return [["Pull request", row.pull_request], ["Issue", row.issue]]
    .filter(([, url]) => /^https?:\/\//i.test(url ?? ""))
    .map(([text, href]) => h("a.outside", { href, target: "_blank", rel: "noopener noreferrer" }, text, icon("link")));
}

/** Leads to the tickets that a list had no room for. */
export function more(left, state = "") {
  return left > 0 && h("a.rest", { href: `#/tickets${state && `?state=${state}`}` }, `and ${number(left)} more`);
}

export function tally({ added, removed }) {
  return h("span.tally", h("span.good", `+${number(added)}`), h("span.bad", `−${number(removed)}`));
}

export function keyHints(meanings) {
  return h("p.key-hints", Object.entries(meanings).map(([key, meaning]) => h("span", h("kbd", key), meaning)));
}

export function elapsed(since) {
  return h("time", since && duration(now() - since));
}
