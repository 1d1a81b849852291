// The form for a new ticket. Closing it keeps what was typed; only a ticket that was added clears it.

import { post } from "./api.js";
import { h } from "./dom.js";
import { problemNote } from "./parts.js";
import { redraw, refresh } from "./screen.js";
import { toast } from "./toasts.js";

let problem = null;
let isSending = false;

const dialog = () => document.querySelector("dialog.add");

export function openAddForm() {
  dialog().showModal();
}

export function addForm() {
  return h("dialog.add", { "aria-label": "Add a ticket" },
    h("form", { onsubmit },
      h("h2", "Add a ticket"),
      field("Title", "input", { name: "title", required: true, placeholder: "What should change?" }),
      field("Description", "textarea", { name: "body", rows: 6, placeholder: "Why, and how to tell it is done." }),
      field("Writes", "textarea.mono", { name: "writes", rows: 2, placeholder: "src/login/**" },
        "The paths that it may change, one on each line. Tickets whose paths overlap take turns."),
      h("div.fields",
        field("After", "input.mono", { name: "after" }, "Ids that must land first."),
        field("Id", "input.mono", { name: "ticket" }, "Else made from the title."),
        field("Priority", "input", { name: "priority", type: "number", placeholder: 0 }, "Higher starts sooner.")),
      field("Accept", "input.mono", { name: "accept", placeholder: "pytest tests/test_login.py" },
        "A command that must pass on the result."),
      problem && problemNote(problem),
      h("div.row.end",
        h("button.quiet", { type: "button", onclick: () => dialog().close() }, "Close"),
        h("button.primary", { "aria-disabled": isSending && "true" }, "Add to the queue"))));
}

function field(label, control, props, help) {
  const [id, helpId] = [`add-${props.name}`, help && `add-${props.name}-help`];
  return h("div.field", h("label", { for: id }, label),
    h(control, { id, autocomplete: "off", "aria-describedby": helpId, ...props }),
    help && h("small", { id: helpId }, help));
}

async function onsubmit(event) {
  event.preventDefault();
  if (isSending) return;
  const form = event.target;
  [isSending, problem] = [true, null];
  redraw();
  try {
    const { ids, added, edited } = await post("tickets", request(Object.fromEntries(new FormData(form))));
    form.reset();
    dialog().close();
    toast(added.length ? `Added ${ids[0]}.` : edited.length ? `Changed ${ids[0]}.` : `${ids[0]} was already there.`);
  } catch (error) {
    problem = error;
  }
  isSending = false;
  redraw();
  refresh();
}

function request({ title, body, writes, after, ticket, priority, accept }) {
  // Only a line break separates paths, as a glob may hold commas and spaces.
  const split = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);
  return {
    title,
    body,
    accept,
    id: ticket.trim(),
    writes: split(writes, "\n"),
    after: split(after, /[\s,]/),
    priority: Number(priority),
  };
}
