// The digest as the pages share it: whether it is worth opening, and the order in which its tickets are read.

import { get } from "./api.js";
import { now } from "./format.js";
import { ticketHref } from "./parts.js";

// It is kept from the last look at the digest, so a ticket that is decided on keeps its place for the way onward.
let order = [];
let daysBack = 0;

/** With no `days`, last night. */
export const getDigest = (days) => get("digest", { since: days ? Math.max(0, now() - days * 86400) : null });
export const digestHref = () => `#/digest${daysBack ? `?days=${daysBack}` : ""}`;
export const readingHref = (entry) => ticketHref(entry.id) + (entry.files ? "?tab=diff" : "");

export async function hasNews() {
  const { tickets, follow_ups: proposed } = await getDigest();
  return proposed.length > 0 || tickets.some((entry) => entry.state === "needs_person" || !entry.is_read);
}

export function keepOrder(entries, days) {
  [order, daysBack] = [entries, days];
}

/** For a ticket that was opened from elsewhere. */
export async function findPlace(id) {
  if (placeOf(id)) return;
  const { tickets } = await getDigest(daysBack);
  if (!placeOf(id)) order = tickets;
}

export function placeOf(id) {
  const at = order.findIndex((entry) => entry.id === id);
  if (at < 0) return null;
  return { entry: order[at], number: at + 1, total: order.length, previous: order[at - 1], next: order[at + 1] };
}
