// Keyboard shortcuts. None of them decides anything: they open pages and forms, and mark what has been read.

import { openAddForm } from "./add.js";
import { SECTIONS } from "./routes.js";

/** `ofPage` gives the keys that the open page adds. */
export function watchKeys(ofPage) {
  addEventListener("keydown", (event) => {
    const field = event.target.closest?.("input, textarea");
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    if (field && isModified && event.key === "Enter") field.form?.requestSubmit();
    else if (field || isModified || document.querySelector("dialog[open]") || !follow(event.key, ofPage())) return;
    event.preventDefault();
  });
}

function follow(key, own = {}) {
  const section = SECTIONS[Number(key) - 1];
  if (section) location.hash = `#/${section.path}`;
  else if (Object.hasOwn(own, key)) own[key]();
  else if (key === "n") openAddForm();
  else if (key === "/") search();
  else return false;
  return true;
}

function search() {
  const box = document.querySelector("input[type=search]");
  if (box) box.focus();
  else location.hash = "#/tickets?search";
}
