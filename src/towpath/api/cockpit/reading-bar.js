// The bar at the foot of a ticket: the way through the digest, the mark for having read it, and the unsent comments.

import { h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { digestHref, placeOf, readingHref } from "./night.js";
import { readButton } from "./read-mark.js";

/** `way` is "previous" or "next". Past either end lies the digest. */
export function turn(id, way) {
  const entry = placeOf(id)?.[way];
  location.hash = entry ? readingHref(entry) : digestHref();
}

export function readingBar(ticket, unsent, mark) {
  const place = placeOf(ticket.id);
  const arrow = (way, label, key) =>
    h("button.quiet.square", { "aria-label": label, title: `${label} (${key})`, onclick: () => turn(ticket.id, way) },
      icon(way));
  const toReview = () => {
    document.querySelector(".review").scrollIntoView({ block: "start" });
    document.querySelector(".review .sending button")?.focus({ preventScroll: true });
  };
  const label = `Go to your ${count(unsent, "comment")}`;
  return h("nav.reading", { "aria-label": "Reading" },
    place && [
      arrow("previous", place.previous ? "Previous ticket" : "Back to the digest", "k"),
      h("a", { href: digestHref(), title: "The digest" }, `${place.number} of ${place.total}`),
      arrow("next", place.next ? "Next ticket" : "Back to the digest", "j"),
    ],
    readButton(ticket, mark),
    unsent > 0 && h("button.primary.small", { onclick: toReview, "aria-label": label, title: label },
      icon("comment"), unsent));
}
