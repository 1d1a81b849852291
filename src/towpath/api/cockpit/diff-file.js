// One file of a diff, with line numbers. Long ones are drawn a part at a time.

import { h } from "./dom.js";
import { number } from "./format.js";
import { redraw } from "./screen.js";
import { toast } from "./toasts.js";

const LINES_AT_ONCE = 1500;
const NO_MODE = "000000";

export function tally({ added, removed }) {
  return h("span.tally", h("span.good", `+${number(added)}`), h("span.bad", `−${number(removed)}`));
}

/** Returns the file's view. `fetchWhole` gets the text that the first answer had no room for. */
export function diffFile(file, isOpen, fetchWhole) {
  let lines = numbered(file.text);
  let most = LINES_AT_ONCE;
  let drawn = null;
  let isFetched = false;

  function change(action) {
    return async () => {
      try {
        await action();
      } catch (problem) {
        toast(problem.message, "bad");
      }
      drawn = null;
      redraw();
    };
  }

  async function fetchRest() {
    file = await fetchWhole();
    [lines, isFetched] = [numbered(file.text), true];
  }

  function ending() {
    if (file.binary) return "A binary file.";
    if (lines.length > most) {
      const onclick = change(() => (most += LINES_AT_ONCE));
      return h("button.small", { onclick }, `Show more (${number(lines.length - most)} lines left)`);
    }
    if (!file.truncated) return !lines.length && "No line changed.";
    if (isFetched) return "The rest is too large to show here. Read it with git diff.";
    return h("button.small", { onclick: change(fetchRest) }, "Load this large file");
  }

  function draw() {
    const isNewMode = file.old_mode !== file.mode && ![NO_MODE, "100644"].includes(file.mode);
    return h("section.file.card", { key: file.path, "aria-label": file.path },
      h("button", { "aria-expanded": String(isOpen), onclick: change(() => (isOpen = !isOpen)) },
        h("code.path", file.old_path && `${file.old_path} → `, file.path),
        file.status !== "modified" && h("span.chip", file.status),
        (isNewMode || (file.status === "modified" && file.old_mode !== file.mode)) && h("span.chip", file.mode),
        tally(file)),
      isOpen && [h("div", lines.slice(0, most).map(line)), ending() && h("div.ending", ending())]);
  }

  return () => (drawn ??= draw());
}

function numbered(text) {
  let [before, after] = [0, 0];
  return text.split("\n").filter(Boolean).map((content) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(content);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (content[0] === "+") return { kind: "added", content, after: after++ };
    if (content[0] === "-") return { kind: "removed", content, before: before++ };
    return content[0] === " " ? { content, before: before++, after: after++ } : { kind: "hunk", content };
  });
}

/** The numbers are drawn by the style sheet, so that a selection copies only the diff. */
function line({ kind, content, before, after }) {
  return h("div.line", { class: kind, "data-before": before, "data-after": after }, h("pre", content));
}
