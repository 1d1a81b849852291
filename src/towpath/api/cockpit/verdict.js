// The convergence verdict, which the board and its own page share.
// It reads every worktree, so it loads apart from the rest and far less often.

import { get } from "./api.js";
import { count, now } from "./format.js";
import { redraw } from "./screen.js";

const EVERY = 30; // seconds; a person's own edits raise no event
const LEAST_REST = 3;
const REST_FOR_EACH_SECOND = 10;

export const verdict = { result: null, problem: null, readAt: 0, isReading: false };
let hasChanged = false;
let restUntil = 0;

export function refreshVerdict({ isStale = false } = {}) {
  hasChanged ||= isStale;
  const isDue = hasChanged || verdict.problem || now() - verdict.readAt > EVERY;
  if (isDue && now() >= restUntil && !document.hidden) readVerdict();
}

export async function readVerdict() {
  if (verdict.isReading) return;
  const began = now();
  [verdict.isReading, hasChanged] = [true, false];
  redraw();
  try {
    Object.assign(verdict, { result: await get("convergence"), problem: null });
  } catch (problem) {
    // An old verdict must not stand in for one that could not be read.
    Object.assign(verdict, { result: null, problem });
  }
  Object.assign(verdict, { readAt: now(), isReading: false });
  restUntil = now() + Math.max(LEAST_REST, (now() - began) * REST_FOR_EACH_SECOND);
  redraw();
}

/** `text` is in the words of `towpath convergence`. */
export function summary({ result, problem }) {
  if (problem) return { word: "Unknown", tone: "unknown", atRisk: "Unknown", text: "it could not be measured" };
  if (!result) return { word: "Reading", tone: null, atRisk: "…", text: "every worktree and branch" };
  const { local_only: unpushed = 0, uncommitted = 0, unknown = 0 } = result.tallies;
  const [atRisk, unread] = [count(unpushed + uncommitted, "place"), count(unknown, "place")];
  return {
    converged: { word: "Saved", tone: "good", atRisk: "None", text: "all work is also on a remote" },
    unconverged: { word: "Not saved", tone: "bad", atRisk, text: `work in ${atRisk} exists only on this disk` },
    unknown: { word: "Unknown", tone: "unknown", atRisk: "Unknown", text: `${unread} could not be read` },
  }[result.verdict];
}
