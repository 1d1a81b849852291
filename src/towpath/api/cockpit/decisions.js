// The buttons with which a person decides on a ticket, and the form for those decisions that take words.

import { post, ticketPath } from "./api.js";
import { h } from "./dom.js";
import { command, problemNote } from "./parts.js";
import { redraw, refresh } from "./screen.js";
import { toast } from "./toasts.js";

// A verb with `ask` or `warn` opens a form first. One that is `ofWork` is refused if the work has since changed.
const VERBS = {
  approve: { label: "Approve", ofWork: true },
  retry: { label: "Retry" },
  answer: { label: "Answer", ask: "Your answer", send: "Send answer", required: true },
  reject: { label: "Reject", ask: "What should change?", send: "Send back", ofWork: true },
  allow: {
    label: "Allow",
    warn: "Allow this only if it is a false alarm: it will be pushed and landed as it is.",
    send: "It is a false alarm",
    ofWork: true,
  },
  cancel: { label: "Cancel ticket", warn: "It will not land. Any work stays on its branch.", send: "Yes, cancel it" },
};

// By ticket, and kept outside the page, so that a half-written answer survives a visit to the diff.
const drafts = new Map();

function draftOf(id) {
  if (!drafts.has(id)) drafts.set(id, { verb: null, texts: {}, problem: null, isSending: false });
  return drafts.get(id);
}

/** `ticket` has `id`, `state`, `choices`, `actions` with their `commands`, and the `patch` that the person sees. */
export function decisions(ticket, ...extras) {
  const draft = draftOf(ticket.id);
  const verbs = ticket.choices.filter((verb) => verb in VERBS);
  const usual = verbs[0] === "answer" ? "answer" : null;
  const open = verbs.includes(draft.verb) ? draft.verb : usual;
  const buttons = verbs.filter((verb) => verb !== usual).map((verb) => button(ticket, verb, draft));
  return h("div.decisions",
    open ? form(ticket, open, draft, open === usual && [buttons, extras]) : h("div.row", buttons, extras),
    ticket.actions.map((verb, place) => !(verb in VERBS) && command(ticket.commands[place])),
    draft.problem && problemNote(draft.problem));
}

function button(ticket, verb, draft) {
  const { label, send } = VERBS[verb];
  const onclick = (event) => {
    // The second half of a double click would fall on the next ticket, which has moved up.
    if (event.detail > 1) return;
    if (send) show(event, draft, verb, "textarea, .back");
    else decide(ticket, verb, draft);
  };
  const isQuiet = verb === "cancel" && ticket.state === "needs_person";
  // The likeliest way on for a pull request is to merge it, which is done at the forge.
  const look = isQuiet ? "quiet" : verb === ticket.actions[0] && ticket.question !== "merge" && "primary";
  const props = { type: "button", key: verb, class: look, "data-verb": verb, onclick };
  return h("button", { ...props, "aria-disabled": draft.isSending && "true" }, label);
}

/** `others` is given for the form that is always open, and takes the place of its way back. */
function form(ticket, verb, draft, others) {
  const { ask, warn, send, required } = VERBS[verb];
  const back = (event) => show(event, draft, null, `[data-verb=${verb}]`);
  const onsubmit = (event) => {
    event.preventDefault();
    decide(ticket, verb, draft);
  };
  return h("form", { key: verb, onsubmit, onkeydown: (event) => event.key === "Escape" && !others && back(event) },
    warn && h("p", warn),
    ask && h("textarea", {
      rows: 2,
      required,
      placeholder: ask,
      "aria-label": ask,
      created: (node) => (node.value = draft.texts[verb] ?? ""),
      oninput: (event) => (draft.texts[verb] = event.target.value),
    }),
    h("div.row",
      h(warn ? "button.danger" : "button.primary", { "aria-disabled": draft.isSending && "true" }, send),
      others || h("button.back.quiet", { type: "button", onclick: back }, "Back")));
}

function show(event, draft, verb, focus) {
  const panel = event.target.closest(".decisions");
  Object.assign(draft, { verb, problem: null });
  redraw();
  panel.querySelector(focus)?.focus();
}

async function decide(ticket, verb, draft) {
  if (draft.isSending) return;
  Object.assign(draft, { isSending: true, problem: null });
  redraw();
  try {
    const body = { text: draft.texts[verb] ?? "", patch: (VERBS[verb].ofWork && ticket.patch) || "" };
    const { message, engine_running: isRunning } = await post(ticketPath(ticket.id, verb), body);
    drafts.delete(ticket.id);
    toast(isRunning || verb === "cancel" ? message : `${message} No engine is running: start one with towpath run.`);
  } catch (problem) {
    Object.assign(draft, { problem, isSending: false });
  }
  redraw();
  refresh();
}
