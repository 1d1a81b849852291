// Which page comes first: the digest once a run is over and has left something to read, and otherwise the board.

import { hasNews } from "./night.js";
import { toast } from "./toasts.js";

// `towpath run --open` opens the page a moment before it starts its engine.
const STARTING_MS = 10_000;
let ledAt = -Infinity;

const isWorthReading = () => hasNews().catch(() => false);
const isTyping = () => document.activeElement?.matches("input, textarea") || document.querySelector("dialog[open]");

/** What an address with no route opens. It only leads on. */
export function homePage() {
  const from = location.href;

  async function load(board) {
    const first = !board.engine.running && (await isWorthReading()) ? "#/digest" : "#/board";
    if (location.href !== from) return;
    location.replace(first);
    ledAt = performance.now();
  }

  return { title: "", load, view: () => null, isPassing: true };
}

export function onEngine(isRunning) {
  const isJustLed = location.hash === "#/digest" && performance.now() - ledAt < STARTING_MS;
  if (!isRunning) afterRun();
  else if (isJustLed && !isTyping()) location.replace("#/board");
}

async function afterRun() {
  const isOnBoard = () => location.hash === "#/board";
  if (!isOnBoard() || !(await isWorthReading()) || !isOnBoard()) return;
  // What they type next would be taken for shortcuts.
  if (isTyping()) toast("The run has ended.", null, [["Read the digest", "#/digest"]]);
  else location.hash = "#/digest";
}
