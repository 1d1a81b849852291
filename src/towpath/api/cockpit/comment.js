// One comment, to read or to edit. `place` is "line" in the diff, and "review" in the list of all that will be sent.

import { h } from "./dom.js";
import { redraw } from "./screen.js";

export function commentView(comments, comment, place) {
  const { key, text } = comment;
  const editing = comments.editing();
  const remove = h("button.quiet.small", { type: "button", onclick: () => comments.discard(key) }, "Remove");
  return h("div.comment", { key, role: "group", "aria-label": "Comment" },
    editing?.key === key && editing.place === place
      ? editor(comments, comment, remove)
      : [
        h("p.verbatim", text),
        h("div.row", h("button.edit.quiet.small", { onclick: () => edit(comments, key, place) }, "Edit"), remove),
      ]);
}

function edit(comments, key, place) {
  comments.edit(key, place);
  focusEditor();
}

export function focusEditor() {
  const field = document.querySelector(".comment textarea");
  field?.focus({ preventScroll: true });
  field?.form.scrollIntoView({ block: "nearest" });
}

function editor(comments, { key, text }, remove) {
  const close = (event) => {
    event.preventDefault();
    const box = event.target.closest(".comment");
    const line = box.previousElementSibling;
    comments.edit(null);
    (box.isConnected ? box.querySelector(".edit") : line?.querySelector("button"))?.focus({ preventScroll: true });
  };
  const oninput = (event) => {
    comments.write(key, event.target.value);
    redraw();
  };
  return h("form", { onsubmit: close, onkeydown: (event) => event.key === "Escape" && close(event) },
    h("textarea", {
      rows: 2,
      placeholder: "What should change here?",
      "aria-label": "Your comment",
      created: (node) => (node.value = text),
      oninput,
    }),
    h("div.row", h("button.primary.small", "Done"), remove));
}
