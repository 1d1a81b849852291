// The mark for what a person has read. The server keeps it, and takes it off when there is something new to read.

import { post, ticketPath } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { refresh } from "./screen.js";
import { toast } from "./toasts.js";

export async function toggleRead(row) {
  try {
    await post(ticketPath(row.id, row.is_read ? "unread" : "read"));
  } catch (problem) {
    toast(problem.message, "bad");
  }
  refresh();
}

export function readButton(row, onclick = () => toggleRead(row)) {
  const title = `Mark as ${row.is_read ? "unread" : "read"} (m)`;
  return h("button.read-mark.small", { type: "button", "aria-pressed": String(row.is_read), title, onclick },
    h("span.box", icon("check")), "Read");
}

export const readChip = (row) => row.is_read && h("span.was-read", icon("check"), "Read");
