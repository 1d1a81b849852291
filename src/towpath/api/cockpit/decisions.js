// The buttons with which a person decides on a ticket, and the form for those decisions that take words.

import { post, ticketPath } from "./api.js";
import { h } from "./dom.js";
import { confirmDone } from "./outcome.js";
import { command, problemNote } from "./parts.js";
import { revertVerb } from "./revert.js";
import { redraw, refresh } from "./screen.js";
import { whatTellDoes } from "./tell.js";

// A verb with `ask` or `warn` opens a form first. One that is `ofWork` is refused if the work has since changed.
// One with `prepare` first loads what its `fields` show, and makes the request's `body` from that.
const VERBS = {
  approve: { label: "Approve", ofWork: true },
  retry: { label: "Retry" },
  answer: { label: "Answer", ask: "Your answer", send: "Send answer", required: true },
  reject: { label: "Reject", ask: "What should change?", send: "Send back", ofWork: true },
  tell: { label: "Tell", ask: "What should its builder know?", about: whatTellDoes, send: "Tell it", required: true },
  revert: revertVerb,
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
  if (!drafts.has(id)) drafts.set(id, { verb: null, texts: {}, prepared: null, problem: null, isSending: false });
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
  const { send, prepare } = VERBS[verb];
  const label = verb === "approve" && ticket.question === "no_change" ? "Close as answered" : VERBS[verb].label;
  const onclick = (event) => {
    // The second half of a double click would fall on the next ticket, which has moved up.
    if (event.detail > 1) return;
    if (send) show(event, draft, verb, "textarea, .back");
    else decide(ticket, verb, draft);
    if (prepare) load(ticket, draft, prepare);
  };
  const isQuiet = verb === "cancel" && ticket.state === "needs_person";
  // The likeliest way on for a pull request is to merge it, which is done at the forge.
  const look = isQuiet ? "quiet" : verb === ticket.actions[0] && ticket.question !== "merge" && "primary";
  const props = { type: "button", key: verb, class: look, "data-verb": verb, onclick };
  return h("button", { ...props, "aria-disabled": draft.isSending && "true" }, label);
}

/** `others` is given for the form that is always open, and takes the place of its way back. */
function form(ticket, verb, draft, others) {
  const { ask, warn, about, fields, send, required } = VERBS[verb];
  const back = (event) => show(event, draft, null, `[data-verb=${verb}]`);
  const onsubmit = (event) => {
    event.preventDefault();
    decide(ticket, verb, draft);
  };
  return h("form", { key: verb, onsubmit, onkeydown: (event) => event.key === "Escape" && !others && back(event) },
    warn && h("p", warn),
    about && h("p.muted", about(ticket)),
    fields && (draft.prepared || !draft.problem) && fields(draft.prepared),
    ask && h("textarea", {
      rows: 2,
      required,
      placeholder: ask,
      "aria-label": ask,
      created: (node) => (node.value = draft.texts[verb] ?? ""),
      oninput: (event) => (draft.texts[verb] = event.target.value),
    }),
    h("div.row",
      h(warn ? "button.danger" : "button.primary", { "aria-disabled": !isReady(verb, draft) && "true" }, send),
      others || h("button.back.quiet", { type: "button", onclick: back }, "Back")));
}

function show(event, draft, verb, focus) {
  const panel = event.target.closest(".decisions");
  Object.assign(draft, { verb, prepared: null, problem: null });
  redraw();
  panel.querySelector(focus)?.focus();
}

async function load(ticket, draft, prepare) {
  try {
    draft.prepared = await prepare(ticket);
  } catch (problem) {
    draft.problem = problem;
  }
  redraw();
}

const isReady = (verb, draft) => !draft.isSending && (!VERBS[verb].prepare || draft.prepared);

async function decide(ticket, verb, draft) {
  if (!isReady(verb, draft)) return;
  Object.assign(draft, { isSending: true, problem: null });
  redraw();
  try {
    const words = { text: draft.texts[verb] ?? "", patch: (VERBS[verb].ofWork && ticket.patch) || "" };
    const answer = await post(ticketPath(ticket.id, verb), VERBS[verb].body?.(draft.prepared) ?? words);
    drafts.delete(ticket.id);
    const closes = verb === "cancel" || (verb === "approve" && ticket.question === "no_change");
    confirmDone(answer, { needsEngine: !closes });
  } catch (problem) {
    Object.assign(draft, { problem, isSending: false });
  }
  redraw();
  refresh();
}
