// Says what came of a person's order, and links to the tickets that it made.

import { ticketHref } from "./parts.js";
import { toast } from "./toasts.js";

export function confirmDone({ message, engine_running: isRunning, added, reverts }, { needsEngine = true } = {}) {
  const text = isRunning || !needsEngine ? message : `${message} No engine is running: start one with towpath run.`;
  toast(text, null, (added ?? reverts ?? []).map((id) => [`Open ${id}`, ticketHref(id)]));
}
