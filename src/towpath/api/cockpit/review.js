// All of a ticket's unsent comments, and the button that sends them to its builder as one `tell`.

import { post, ticketPath } from "./api.js";
import { commentView } from "./comment.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { confirmDone } from "./outcome.js";
import { problemNote, section } from "./parts.js";
import { redraw, refresh } from "./screen.js";
import { whatTellDoes } from "./tell.js";

const sending = new Set();

/** Returns the view. `ticket.patch` is the patch that the person sees, and `version` names a draft as well. */
export function review(comments) {
  let problem = null;

  async function send(ticket, version) {
    if (sending.has(ticket.id)) return;
    sending.add(ticket.id);
    problem = null;
    comments.edit(null);
    const sent = inOrder(comments.written());
    try {
      const body = { text: message(sent, version), patch: ticket.patch ?? "" };
      if (sent.length) confirmDone(await post(ticketPath(ticket.id, "tell"), body));
      comments.remove(sent);
    } catch (error) {
      const next = error.status === 409 && "If the work has changed, look at its new diff and send them again.";
      problem = { message: error.message, hints: ["Your comments are kept.", ...(next ? [next] : error.hints)] };
    }
    sending.delete(ticket.id);
    redraw();
    refresh();
  }

  function item(comment, version) {
    return h("li.remark", { key: comment.key },
      h("div.meta", h("code", `${comment.path}:${comment.number}`),
        comment.version !== version && h("span.chip", "on an earlier version")),
      h("pre.quote", { class: { "+": "added", "-": "removed" }[comment.quote[0]] }, comment.quote),
      commentView(comments, comment, "review"));
  }

  return (ticket, version) => {
    const editing = comments.editing();
    const isOpenHere = ({ key }) => editing?.key === key && editing.place === "review";
    const listed = inOrder(comments.all().filter((comment) => comment.text.trim() || isOpenHere(comment)));
    const canTell = ticket.choices.includes("tell");
    const props = { onclick: () => send(ticket, version), "aria-disabled": sending.has(ticket.id) && "true" };
    return listed.length > 0 && section("Your review", { kind: "review", aside: "Not sent yet" },
      h("ol.card.list",
        listed.map((comment) => item(comment, version)),
        h("li.sending",
          h("p.muted", canTell ? whatTellDoes(ticket) : "Another clone has this ticket. Adopt it first."),
          canTell && h("button.primary", props, `Send ${count(listed.length, "comment")}`),
          problem && problemNote(problem))));
  };
}

const inOrder = (comments) => comments.toSorted((a, b) => a.path.localeCompare(b.path) || a.number - b.number);

function message(comments, version) {
  const paragraphs = comments.map((comment) => {
    const then = comment.isOfRejected ? "I sent it back" : "it was before";
    const notes = [
      comment.side === "old" && `a removed line, numbered as ${then}`,
      comment.version !== version && "in an earlier version of the change",
    ].filter(Boolean);
    const where = `${comment.path}:${comment.number}${notes.length ? ` (${notes.join("; ")})` : ""}`;
    return `${where}\n> ${comment.quote}\n${comment.text.trim()}`;
  });
  // The first line is the title of the follow-up, if it comes to one.
  const paths = [...new Set(comments.map((comment) => comment.path))];
  const about = paths.length > 2 ? count(paths.length, "file") : paths.join(" and ");
  return [`Address ${count(comments.length, "review comment")} on ${about}`, ...paragraphs].join("\n\n");
}
