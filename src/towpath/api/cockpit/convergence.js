// Whether any work exists on this disk only, and the commands that would save it.

import { h } from "./dom.js";
import { ago, number } from "./format.js";
import { icon } from "./icons.js";
import { command, pageHeading, problemNote, prose, section, ticketLink } from "./parts.js";
import { redraw } from "./screen.js";
import { readVerdict, summary, verdict } from "./verdict.js";

const AT_RISK = { uncommitted: "Uncommitted", local_only: "On no remote", unknown: "Could not be read" };
const SAFE = { published: "Published", integrated: "Integrated" };
const PAGE = 50;

export function convergencePage() {
  const shown = { uncommitted: PAGE, local_only: PAGE, unknown: PAGE, published: 5, integrated: 5 };
  let isFirst = true;

  function load() {
    if (isFirst) readVerdict();
    isFirst = false;
  }

  function group([disposition, name]) {
    const holdings = verdict.result.holdings.filter((holding) => holding.disposition === disposition);
    const hidden = holdings.length - shown[disposition];
    const onclick = () => {
      shown[disposition] += PAGE;
      redraw();
    };
    return holdings.length > 0 && section(name, { total: holdings.length },
      h("ul.card.list.holdings", byRemedy(holdings.slice(0, shown[disposition])).map(sharingRemedy)),
      hidden > 0 && h("button.more", { onclick }, `Show more (${number(hidden)} left)`));
  }

  const view = () => [
    pageHeading("Convergence", "Would any work be lost with this disk? Reading it changes nothing.",
      h("button", { onclick: readVerdict, "aria-disabled": verdict.isReading && "true" }, "Read again")),
    banner(),
    verdict.problem && problemNote(verdict.problem),
    verdict.result && Object.entries({ ...AT_RISK, ...SAFE }).map(group),
  ];
  return { load, view };
}

function banner() {
  const { word, tone, text } = summary(verdict);
  const { result } = verdict;
  return h("section.verdict", { class: tone, "aria-label": "Verdict" },
    icon({ good: "shield", bad: "warning" }[tone] ?? "question"),
    h("div",
      h("h2", `${word}: ${text}`),
      result && h("p", `Read ${ago(verdict.readAt)}, ${result.as_of}.`),
      result?.notes.map((note) => h("p", prose(note)))));
}

/** Holdings that one command would save stand together, above that command. */
function byRemedy(holdings) {
  return [...Map.groupBy(holdings, (holding) => holding.remedy || holding).values()];
}

function sharingRemedy(holdings) {
  const [first] = holdings;
  return h("li", { key: `${first.kind} ${first.identity}` },
    holdings.map((holding) => h("div.holding",
      h("span.chip", holding.kind),
      h("div",
        h("p", h("strong.mono", holding.identity),
          holding.within && !holding.identity.includes(holding.within) && ` in ${holding.within}`),
        h("p.muted", holding.follows && holdings.length > 1 ? "checked out here" : holding.evidence)),
      holding.ticket && ticketLink(holding.ticket))),
    first.remedy && command(first.remedy));
}
