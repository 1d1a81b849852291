// What each slot did during the latest run: working, free beside tickets that wait, or free with nothing to do.

import { get } from "./api.js";
import { h } from "./dom.js";
import { clock, duration, moment, percent } from "./format.js";
import { paced } from "./paced.js";
import { choice, empty, pageHeading, ticketHref, tile } from "./parts.js";
import { redraw } from "./screen.js";

const SPANS = [[Infinity, "Whole run"], [3600, "Last hour"], [600, "Last 10 minutes"]];
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const MOST_TICKS = 8;
const COLOURS = 6;
const FREE = { waiting: "Free while tickets wait", idle: "Nothing to do" };

export function timelinePage() {
  let timeline;
  let span = Infinity;
  const load = paced(async () => (timeline = await get("timeline")));
  const choose = (seconds) => {
    span = seconds;
    redraw();
  };

  function view(board) {
    const spans = SPANS.filter(([seconds]) => seconds === Infinity || seconds < timeline.end - timeline.start);
    const about = timeline.truncated ? "The latest part of the latest run." : "What each slot did in the latest run.";
    return [
      pageHeading("Timeline", about, spans.length > 1 && choice("Period", spans, span, choose)),
      timeline.start == null
        ? empty("Nothing has run yet", "Start with `towpath run`, and each slot's work appears here as it happens.")
        : chart(timeline, Math.max(timeline.start, timeline.end - span), board.stages.map((stage) => stage.name)),
    ];
  }

  return { load, view };
}

function chart({ lanes: whole, end, running }, start, order) {
  const length = Math.max(end - start, 0.001);
  const cut = (stretch) => ({ ...stretch, start: Math.max(start, stretch.start) });
  const lanes = whole.map((lane) => ({ ...lane, stretches: lane.stretches.filter((s) => s.end > start).map(cut) }));
  const slots = lanes.filter((lane) => lane.kind === "slot");
  const share = (some, state) => percent(secondsIn(some, state) / (length * some.length || 1));
  const used = new Set(slots.flatMap((lane) => lane.stretches.map((stretch) => stretch.stage)).filter(Boolean));
  const stages = [...new Set([...order, ...used])].filter((name) => used.has(name));
  const colour = (stage) => `colour-${Math.max(0, order.indexOf(stage) - 1) % COLOURS}`;
  const place = (seconds) => `${((seconds / length) * 100).toFixed(3)}%`;

  function bar(stretch, lane) {
    const style = { left: place(stretch.start - start), width: place(stretch.end - stretch.start) };
    const what = FREE[stretch.state] ?? [stretch.ticket, stretch.stage, stretch.agent].filter(Boolean).join(", ");
    const title = `${what}: ${duration(stretch.end - stretch.start)} from ${moment(stretch.start)}`;
    if (stretch.state !== "working") return h("span.gap", { class: stretch.state, style, title });
    const look = lane.kind === "slot" ? colour(stretch.stage) : "engine-work";
    const href = stretch.ticket ? ticketHref(stretch.ticket) : null;
    return h("a.stretch", { key: stretch.attempt, class: look, style, title, "aria-label": title, href },
      h("span", stretch.ticket));
  }

  const row = (lane) => h("div.lane", { key: `${lane.kind} ${lane.number}` },
    h("span.name", `${lane.kind === "slot" ? "Slot" : "Check"} ${lane.number}`),
    h("div.run", lane.stretches.map((stretch) => bar(stretch, lane))),
    h("span.share", share([lane], "working")));
  const step = STEPS.find((seconds) => length / seconds <= MOST_TICKS) ?? length / MOST_TICKS;
  const ticks = ticksOf(start, end, step).map((at) =>
    h("time", { style: { left: place(at - start) } }, step < 60 ? clock(at) : clock(at).slice(0, 5)));
  const key = (look, text) => h("li", h("span.swatch", { class: look }), text);
  return [
    h("div.tiles",
      tile(running ? "Running for" : "Ran for", duration(length), `from ${moment(start)}`),
      tile("Working", share(slots, "working"), "an agent held the slot"),
      tile("Waiting", share(slots, "waiting"), "free, but no ticket could start"),
      tile("Idle", share(slots, "idle"), "free, with nothing to do")),
    h("div.card",
      h("div.lanes", h("div.lane.axis", h("div.run", ticks)), lanes.map(row)),
      h("ul.legend",
        stages.map((stage) => key(colour(stage), stage)),
        lanes.length > slots.length && key("engine-work", "Checks, which hold no slot"),
        Object.entries(FREE).map(([state, text]) => key(`gap ${state}`, text)))),
  ];
}

function secondsIn(lanes, state) {
  const stretches = lanes.flatMap((lane) => lane.stretches).filter((stretch) => stretch.state === state);
  return stretches.reduce((sum, stretch) => sum + stretch.end - stretch.start, 0);
}

function ticksOf(start, end, step) {
  const ticks = [];
  for (let at = Math.ceil(start / step) * step; at <= end; at += step) ticks.push(at);
  return ticks;
}
