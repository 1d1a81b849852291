// Numbers, times and names as a person reads them.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

export const STATES = {
  needs_person: "Needs you",
  running: "Running",
  waiting: "Waiting",
  queued: "Queued",
  landed: "Landed",
  reverted: "Reverted",
  answered: "Answered",
  cancelled: "Cancelled",
};
export const CLOSED = ["landed", "reverted", "answered", "cancelled"];

export const now = () => Date.now() / 1000;
export const number = (value) => value.toLocaleString("en");
export const compact = (value) => COMPACT.format(value);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const short = (commit) => commit.slice(0, 8);
export const clock = (at) => CLOCK.format(at * 1000);
const day = (at) => DAY.format(at * 1000);
export const moment = (at) => (day(at) === day(now()) ? clock(at) : `${day(at)} ${clock(at).slice(0, 5)}`);

export function duration(seconds) {
  if (seconds > 0 && seconds < 1) return "<1s";
  const whole = Math.max(0, Math.floor(seconds));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(whole / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${whole % 60}s` : `${whole}s`;
}

export function ago(at) {
  return now() - at < 60 ? "just now" : `${duration(now() - at).split(" ")[0]} ago`;
}

/** Unknown cost is not zero, and a sum that leaves some starts out is marked as too low. */
export function cost(usage, unpriced = 0) {
  if (usage.cost_usd == null) return "unknown";
  const isTiny = usage.cost_usd > 0 && usage.cost_usd < 0.005;
  return (isTiny ? "<$0.01" : DOLLARS.format(usage.cost_usd)) + (unpriced ? "+" : "");
}

export const tokensIn = (usage) => usage.input_tokens + usage.cache_write_tokens;
export const tokens = (usage) => tokensIn(usage) + usage.output_tokens;
