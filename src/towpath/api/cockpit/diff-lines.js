// The lines of one file's diff, each with its numbers and the comments on it.

import { commentView, focusEditor } from "./comment.js";
import { quoteOf } from "./comments.js";
import { h } from "./dom.js";

const isTouch = matchMedia("(pointer: coarse)");

/** A line that can be commented on has a `side` and a `number`, which together are its `id`. */
export function numbered(text) {
  let [before, after] = [0, 0];
  const on = (side, number) => ({ side, number, id: `${side} ${number}` });
  return text.split("\n").filter(Boolean).map((content, place) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(content);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (content[0] === "+") return { kind: "added", content, ...on("new", after), after: after++ };
    if (content[0] === "-") return { kind: "removed", content, ...on("old", before), before: before++ };
    if (content[0] === " ") return { content, ...on("new", after), before: before++, after: after++ };
    return { kind: "hunk", content, id: `hunk ${place}` };
  });
}

/** `lines` are masked, and only they are quoted. `revealed` has, by id, what to show in their place. */
export function diffLines(lines, { comments, about, revealed }) {
  const here = comments.all().filter((comment) => comment.path === about.path);
  const first = lines.find((line) => line.side);

  const isOn = ({ side, number, content }) => (comment) =>
    comment.side === side && comment.number === number && comment.quote === quoteOf(content);

  function open(line) {
    const earlier = comments.all().filter((comment) => comment.path === about.path).find(isOn(line));
    if (earlier) comments.edit(earlier.key, "line");
    else comments.add({ ...about, side: line.side, number: line.number, quote: quoteOf(line.content) });
    focusEditor();
  }

  /** The numbers are drawn by the style sheet, so that a selection copies only the diff. */
  function draw(line) {
    const { id, kind, content, before, after, side, number } = line;
    const label = `Comment on ${side === "old" ? "removed " : ""}line ${number}`;
    // A finger gets the whole line. A mouse needs the text for selecting.
    const onclick = (event) =>
      (event.target.matches("button") || (isTouch.matches && getSelection().isCollapsed)) && open(line);
    return [
      h("div.line", { key: id, class: kind, "data-before": before, "data-after": after, onclick: side && onclick },
        side && h("button", { "aria-label": label, tabindex: line === first ? 0 : -1 }),
        h("pre", revealed?.get(id) ?? content)),
      here.filter(isOn(line)).map((comment) => commentView(comments, comment, "line")),
    ];
  }

  return h("div.lines", { onkeydown: walk }, lines.map(draw));
}

/** A file is one stop for the Tab key, and the arrows go from line to line. */
function walk(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches(".line > button")) return;
  const buttons = [...event.currentTarget.querySelectorAll(".line > button")];
  buttons[buttons.indexOf(event.target) + step]?.focus();
  event.preventDefault();
}
