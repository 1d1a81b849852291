// A ticket's unsent comments. Each keystroke is stored in the browser, and only the person or a delivery removes one.
// A comment is `{ key, path, side, number, quote, version, isOfRejected, text }`. Its quote is always the masked line.

import { redraw } from "./screen.js";
import { forget, recall, remember } from "./storage.js";

const LONGEST_QUOTE = 300;
const stores = new Map();

// Another tab may be writing comments on the same ticket.
addEventListener("storage", () => {
  stores.forEach((store) => store.reread());
  redraw();
});

export function quoteOf(line) {
  return line.length > LONGEST_QUOTE ? `${line.slice(0, LONGEST_QUOTE).toWellFormed()}…` : line;
}

export function commentsOn(repository, id) {
  const name = `comments.${repository}.${id}`;
  if (!stores.has(name)) stores.set(name, store(name));
  return stores.get(name);
}

function stored(name) {
  try {
    return JSON.parse(recall(name)).filter((comment) => typeof comment.text === "string");
  } catch {
    return [];
  }
}

function store(name) {
  let all = stored(name);
  let editing = null; // `{ key, place }`, as a comment is shown both at its line and in the review

  const written = () => all.filter((comment) => comment.text.trim());

  function save(comments) {
    all = comments;
    if (written().length) remember(name, JSON.stringify(written()));
    else forget(name);
  }

  /** With no key, no comment is open. One that was left empty is dropped. */
  function edit(key, place) {
    editing = key ? { key, place } : null;
    save(all.filter((comment) => comment.key === key || comment.text.trim()));
    redraw();
  }

  function add(line) {
    const key = `${Date.now()}-${Math.random()}`;
    all = [...all, { ...line, key, text: "" }];
    edit(key, "line");
  }

  /** One that has been changed since is kept. */
  function remove(comments) {
    save(all.filter(({ key, text }) => !comments.some((gone) => gone.key === key && gone.text === text)));
    if (!all.some(({ key }) => key === editing?.key)) editing = null;
    redraw();
  }

  function reread() {
    all = [...stored(name), ...all.filter((comment) => !comment.text.trim())];
  }

  return {
    all: () => all,
    editing: () => editing,
    write: (key, text) => save(all.map((comment) => (comment.key === key ? { ...comment, text } : comment))),
    discard: (key) => remove(all.filter((comment) => comment.key === key)),
    written,
    add,
    edit,
    remove,
    reread,
  };
}
