// A ticket's way through the stages. Only a receipt makes a stage green: one that did not run never passed.

import { h } from "./dom.js";
import { moment, short } from "./format.js";
import { icon } from "./icons.js";
import { scroller } from "./parts.js";

export function receipts(ticket) {
  const steps = ticket.receipts.map((receipt) => step(receipt, receipt.stage === ticket.step && ticket.state));
  return h("div.card", scroller("Receipts", h("ol.receipts", steps)));
}

function step({ stage, result: given, commit, by, at, note, has_run: hasRun }, state) {
  const result = given === "not run" && hasRun && !commit ? "not passed" : given;
  const tone = state || (result === "pass" ? "good" : "queued");
  const mark = { pass: "check", "set aside": "skip", skipped: "skip" }[result];
  const about = [result, by && `by ${by}`, at && `at ${moment(at)}`].filter(Boolean).join(" ");
  const now = { running: "running", needs_person: "needs you" }[state] ?? state;
  return h("li", { key: stage, class: tone, "aria-current": state && "step", title: `${about}. ${note}`.trim() },
    h("span.mark", !state && mark && icon(mark)),
    h("strong", stage),
    h("small", now || (result === "pass" && by ? `by ${by}` : result)),
    !state && commit && h("code", short(commit)));
}
