// Short confirmations, which a screen reader also announces.

import { h } from "./dom.js";
import { redraw } from "./screen.js";

const SHOWN_MS = 6000;
let shown = [];
let serial = 0;

export function toast(text, tone) {
  const entry = { key: ++serial, text, tone };
  shown = [...shown.slice(-2), entry];
  redraw();
  setTimeout(() => {
    shown = shown.filter((other) => other !== entry);
    redraw();
  }, SHOWN_MS);
}

export function toasts() {
  return h("div.toasts", { role: "status" }, shown.map(({ key, text, tone }) => h("p", { key, class: tone }, text)));
}
