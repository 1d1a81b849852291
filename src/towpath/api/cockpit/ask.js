// A ticket that needs a person: its one question, and the ways on.

import { decisions } from "./decisions.js";
import { h } from "./dom.js";
import { badge, command, forgeLinks, prose, ticketHref, titleLink } from "./parts.js";

const KINDS = {
  failed: "Failed",
  questions: "Question",
  blocked: "Blocked",
  no_change: "No change needed",
  blocker: "Depends on a reverted ticket",
  concerns: "Concerns",
  accept: "Accept command",
  approval: "Approval",
  judges: "Changes the checks",
  size: "Large change",
  secret: "Secret",
  budget: "Over budget",
  account: "Account",
  red_base: "Base is failing",
  vanished: "Empty change",
  merge: "Pull request",
  left_base: "Left the base",
  trespass: "Outside its checkout",
  doubt: "Doubtful change",
  message: "Commit message",
  resolution: "Conflict",
  takeover: "Taken over",
  taken: "Adopted elsewhere",
};

/** Returns a sort in which a new question goes last, so that no button moves from under the pointer. */
export function inOrderSeen() {
  const firstSeen = new Map();
  return (rows) => {
    for (const { id } of rows) if (!firstSeen.has(id)) firstSeen.set(id, firstSeen.size);
    return rows.toSorted((a, b) => firstSeen.get(a.id) - firstSeen.get(b.id));
  };
}

/** In a list it names its ticket, and may have an `href` for that name, a `mark` beside it, and more `about` it. */
export function ask(row, { isListed = false, href, mark, about } = {}) {
  const tone = ["secret", "failed", "red_base"].includes(row.question) ? "bad" : "needs_person";
  const look = row.patch ? ["?tab=diff", "See diff"] : ["", "See ticket"];
  return h("article.ask.card", { key: row.id, "aria-label": row.id, "data-ticket": row.id },
    h("header",
      h("h3", isListed ? titleLink(row, href) : `Stopped at ${row.stage}`),
      badge(tone, KINDS[row.question] ?? "Needs you"),
      mark),
    ["no_change", "blocked"].includes(row.question) && row.detail ? inItsWords(row) : withDetails(row),
    about,
    // With no action of its own, the way on lies with another ticket.
    !row.actions.length && row.commands.slice(0, 1).map(command),
    decisions(row, isListed && [forgeLinks(row), h("a.look", { href: ticketHref(row.id) + look[0] }, look[1])]));
}

function withDetails({ reason, detail, question }) {
  return [
    h("p.question", prose(reason ?? "")),
    detail && !reason?.includes(detail) && h("details", { open: question === "questions" },
      h("summary", "Details"), h("pre.detail", { tabindex: 0 }, detail)),
  ];
}

/** The reason ends with the start of the agent's words. They are shown once, and whole. */
function inItsWords({ reason, detail }) {
  const [, lead, start] = /^(.*?:) (\S+)/s.exec(reason) ?? [];
  const isQuoting = start && detail.trimStart().startsWith(start);
  return [h("p.question", prose(isQuoting ? lead : (reason ?? ""))), h("blockquote.answer.verbatim", prose(detail))];
}
