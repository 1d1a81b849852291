// Short confirmations, which a screen reader also announces.

import { h } from "./dom.js";
import { redraw } from "./screen.js";

const SHOWN_MS = 6000;
let shown = [];
let serial = 0;

/** `links` is a list of [label, address]. It takes longer to follow one than to read. */
export function toast(text, tone, links = []) {
  const entry = { key: ++serial, text, tone, links };
  shown = [...shown.slice(-2), entry];
  redraw();
  setTimeout(() => {
    shown = shown.filter((other) => other !== entry);
    redraw();
  }, SHOWN_MS * (links.length ? 2 : 1));
}

export function toasts() {
  return h("div.toasts", { role: "status" }, shown.map(({ key, text, tone, links }) =>
    h("p", { key, class: tone }, text, links.map(([label, href]) => [" ", h("a", { href }, label)]))));
}
