// A ticket that needs a person: its one question, and the ways on.

import { decisions } from "./decisions.js";
import { h } from "./dom.js";
import { badge, command, forgeLinks, prose, ticketHref, titleLink } from "./parts.js";

const KINDS = {
  failed: "Failed",
  questions: "Question",
  blocked: "Blocked",
  approval: "Approval",
  judges: "Changes its judges",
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

export function ask(row, { isOnBoard = false } = {}) {
  const tone = ["secret", "failed", "red_base"].includes(row.question) ? "bad" : "needs_person";
  const look = row.patch ? ["?tab=diff", "See diff"] : ["", "See ticket"];
  return h("article.ask.card", { key: row.id, "aria-label": row.id },
    h("header",
      h("h3", isOnBoard ? titleLink(row) : `Stopped at ${row.stage}`),
      badge(tone, KINDS[row.question] ?? "Needs you")),
    h("p.question", prose(row.reason ?? "")),
    row.detail && !row.reason?.includes(row.detail) && h("details", { open: row.question === "questions" },
      h("summary", "Details"), h("pre.detail", { tabindex: 0 }, row.detail)),
    // With no action of its own, the way on lies with another ticket.
    !row.actions.length && row.commands.slice(0, 1).map(command),
    decisions(row, isOnBoard && [forgeLinks(row), h("a.look", { href: ticketHref(row.id) + look[0] }, look[1])]));
}
