// The one loop: load the board and the open page, then draw. Events, timers and a person's actions all feed it.

import { get } from "./api.js";
import { render } from "./dom.js";
import { listen } from "./events.js";
import { now } from "./format.js";
import { onEngine } from "./home.js";
import { watchKeys } from "./keys.js";
import { route } from "./routes.js";
import { onRequest } from "./screen.js";
import { shell, title } from "./shell.js";
import { restoreTheme } from "./theme.js";
import { currentToken, takeTokenFromAddress } from "./token.js";
import { refreshVerdict } from "./verdict.js";

// Seconds between loads when no event comes. What an agent prints is not an event.
const EVERY = { busy: 1, idle: 5, hidden: 30 };
const LEAST_REST_MS = 150;

const state = { board: null, page: null, isLoaded: false, problem: null, pageProblem: null };
let isLoading = false;
let isStale = false;
let loadedAt = 0;

function draw() {
  const focused = document.activeElement;
  render(document.getElementById("app"), shell(state));
  // A ticket that moves to another column is drawn anew there, and takes the focus along.
  if (focused?.href && !focused.isConnected) {
    const twins = [...document.querySelectorAll("main a")].filter((link) => link.href === focused.href);
    twins.at(-1)?.focus({ preventScroll: true });
  }
  document.title = title(state);
}

/** A burst of events makes one load, and a slow server gets as long to rest as it took to answer. */
async function refresh() {
  isStale = true;
  if (isLoading || !currentToken()) return;
  isLoading = true;
  try {
    while (isStale) {
      isStale = false;
      const began = performance.now();
      await Promise.all([loadBoard(), state.board && loadPage()]);
      if (state.board && !state.isLoaded && !state.pageProblem) await loadPage();
      loadedAt = now();
      await new Promise((resolve) => setTimeout(resolve, Math.max(LEAST_REST_MS, performance.now() - began)));
    }
  } finally {
    isLoading = false;
  }
}

async function loadBoard() {
  try {
    const before = state.board?.engine;
    state.board = await get("board");
    if (before && before.running !== state.board.engine.running) onEngine(state.board.engine.running);
    state.problem = null;
    listen(state.board.last_event, onEvent);
    refreshVerdict();
  } catch (problem) {
    state.problem = problem;
  }
  draw();
}

async function loadPage() {
  const { page } = state;
  const problem = await Promise.resolve(page.load?.(state.board)).then(() => null, (error) => error);
  if (page !== state.page) return;
  state.pageProblem = problem;
  state.isLoaded ||= !problem && !page.isPassing;
  draw();
}

function onEvent() {
  refreshVerdict({ isStale: true });
  refresh();
}

function openPage() {
  if (takeTokenFromAddress()) refresh();
  const isFirst = !state.page;
  const page = route(location.hash);
  Object.assign(state, { page, isLoaded: false, pageProblem: null });
  draw();
  if (isFirst) return;
  scrollTo(0, 0);
  document.querySelector("main").focus({ preventScroll: true });
  if (state.board) loadPage();
}

function tick() {
  const pace = document.hidden ? "hidden" : state.board?.counts.running || state.problem ? "busy" : "idle";
  if (now() - loadedAt >= EVERY[pace] - 0.5 && state.problem?.status !== 401) refresh();
  if (!document.hidden) draw();
}

restoreTheme();
watchKeys(() => state.page.keys);
onRequest("redraw", draw);
onRequest("refresh", refresh);
addEventListener("hashchange", openPage);
document.addEventListener("visibilitychange", refresh);
openPage();
refresh();
setInterval(tick, 1000);
