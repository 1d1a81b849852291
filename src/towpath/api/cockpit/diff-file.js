// One file of a diff. Long ones are drawn a part at a time.

import { diffLines, numbered } from "./diff-lines.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { tally } from "./parts.js";
import { redraw } from "./screen.js";
import { toast } from "./toasts.js";

const LINES_AT_ONCE = 1500;
const NO_MODE = "000000";

/** Returns the file's view. `fetchWhole` gets the text that the first answer had no room for. */
export function diffFile(file, isOpen, fetchWhole) {
  let lines = numbered(file.text);
  let most = LINES_AT_ONCE;
  let drawn = null;
  let drawnFrom = [];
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

  function draw({ comments, about, revealed }) {
    const context = { comments, about: { ...about, path: file.path }, revealed: revealed?.get(file.path) };
    const isNewMode = file.old_mode !== file.mode && ![NO_MODE, "100644"].includes(file.mode);
    return h("section.file.card", { key: file.path, "aria-label": file.path },
      h("button", { "aria-expanded": String(isOpen), onclick: change(() => (isOpen = !isOpen)) },
        h("code.path", file.old_path && `${file.old_path} → `, file.path),
        file.status !== "modified" && h("span.chip", file.status),
        (isNewMode || (file.status === "modified" && file.old_mode !== file.mode)) && h("span.chip", file.mode),
        tally(file)),
      isOpen && [diffLines(lines.slice(0, most), context), ending() && h("div.ending", ending())]);
  }

  /** It is drawn again only when something of its own has changed, and not for each letter of a comment. */
  return (context) => {
    const editing = context.comments.editing();
    const own = context.comments.all().filter((comment) => comment.path === file.path);
    const remarks = own.map(({ key, text }) => [key, editing?.key === key && editing.place === "line" ? null : text]);
    const from = [JSON.stringify([remarks, context.about]), context.revealed];
    if (from.some((part, place) => part !== drawnFrom[place])) [drawn, drawnFrom] = [null, from];
    return (drawn ??= draw(context));
  };
}
