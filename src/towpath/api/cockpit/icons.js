// Line icons on a 16 by 16 grid.

import { h } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5";
const PATHS = {
  check: "M3 8.5l3.25 3.25L13 4.75",
  plus: "M8 3v10M3 8h10",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M5 3l8 5-8 5z",
  stop: "M4 4h8v8H4z",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.25V2.5h-8v8h.75",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  question: `${RING}M6.25 6.5A1.75 1.75 0 1 1 8 8.25V9M8 11.25v.01`,
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  dark: "M13.5 9.5A5.75 5.75 0 0 1 6.5 2.5a5.75 5.75 0 1 0 7 7",
  light: "M8 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M8 1v1M8 14v1M1 8h1M14 8h1M3 3l.7.7M13 13l-.7-.7M3 13l.7-.7M13 3l-.7.7",
  shield: "M8 1.75l5.25 2V8c0 3-2.25 5.25-5.25 6.25C5 13.25 2.75 11 2.75 8V3.75zM5.75 8l1.5 1.5 3-3",
  link: "M6.5 3.5h-3v9h9v-3M9 2.5h4.5V7M13.5 2.5L7.5 8.5",
  previous: "M10 3.5L5.5 8l4.5 4.5",
  next: "M6 3.5L10.5 8 6 12.5",
  comment: "M2.5 3h11v8h-6l-3 2.5V11h-2z",
  skip: "M3 8h10M9.5 4.5L13 8l-3.5 3.5",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
}
