// Keyboard shortcuts. None of them decides anything: they only open pages and forms.

import { openAddForm } from "./add.js";
import { SECTIONS } from "./routes.js";

export function watchKeys() {
  addEventListener("keydown", (event) => {
    const field = event.target.closest?.("input, textarea");
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    if (field && isModified && event.key === "Enter") field.form?.requestSubmit();
    else if (field || isModified || document.querySelector("dialog[open]") || !follow(event.key)) return;
    event.preventDefault();
  });
}

function follow(key) {
  const section = SECTIONS[Number(key) - 1];
  if (section) location.hash = `#/${section.path}`;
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
