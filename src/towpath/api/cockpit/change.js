// A ticket's change in brief: the builder's own words, uncut, and how much changed in which files.

import { h } from "./dom.js";
import { count, number } from "./format.js";
import { prose, tally } from "./parts.js";

const MOST_IN_SIGHT = 6;
const MOST_FILES = 300;

export function change(ticket) {
  const parts = [words(ticket), diffstat(ticket.diffstat)];
  return parts.some(Boolean) && h("div.change.card", parts);
}

function words({ subject, summary, reply, reason, detail, state }) {
  // A question has already shown the words that it is about.
  const latest = reply !== detail && !reason?.endsWith(reply) && reply;
  return (subject || summary || latest) && h("section.words", { "aria-label": "The builder's words" },
    h("h2", state === "answered" ? "The answer" : "The builder's words"),
    subject && h("p.subject", subject),
    summary && h("p.verbatim", prose(summary)),
    latest && summary && h("h3.muted", "Its latest reply"),
    latest && h("p.verbatim", prose(latest)));
}

function diffstat(diff) {
  const { files, total_files: total, source } = diff;
  const largest = files.reduce((most, file) => Math.max(most, file.added + file.removed), 1);
  const bar = (tone, lines) => lines > 0 && h("span", { class: tone, style: { width: `${(100 * lines) / largest}%` } });
  const list = (some) => h("ul", some.map((file) =>
    h("li", { key: file.path },
      h("code", file.path),
      file.binary ? h("span.chip", "binary") : tally(file),
      h("span.split", { "aria-hidden": "true" }, bar("good", file.added), bar("bad", file.removed)))));
  return total > 0 && h("section.diffstat", { "aria-label": "Diffstat" },
    h("h2", `${count(total, "file")} changed${source === "draft" ? " so far" : ""}`, tally(diff)),
    list(files.slice(0, MOST_IN_SIGHT)),
    total > MOST_IN_SIGHT && h("details", h("summary.muted", `${number(total - MOST_IN_SIGHT)} more`),
      list(files.slice(MOST_IN_SIGHT, MOST_FILES)),
      total > MOST_FILES && h("p.muted", `${number(total - MOST_FILES)} are not listed.`)));
}
