// Which ticket must land before which.

import { get } from "./api.js";
import { h } from "./dom.js";
import { STATES, number } from "./format.js";
import { layOut } from "./graph-layout.js";
import { paced } from "./paced.js";
import { dot, empty, pageHeading, scroller, section, ticketHref } from "./parts.js";
import { redraw } from "./screen.js";

const [WIDTH, HEIGHT, COLUMN, ROW] = [240, 56, 320, 72];

export function graphPage() {
  let graph, places;
  let pointed = null;

  const load = paced(async () => {
    graph = await get("graph");
    places = layOut(graph);
  });

  const point = (id) => () => {
    pointed = id;
    redraw();
  };

  function corner(id) {
    const { column, row } = places.get(id);
    return [column * COLUMN, row * ROW];
  }

  function arrow({ source, target }, states) {
    const [[x, y], [toX, toY]] = [corner(source), corner(target)];
    const [x1, y1, x2, y2] = [x + WIDTH, y + HEIGHT / 2, toX - 2, toY + HEIGHT / 2];
    const bend = x2 - (COLUMN - WIDTH) / 2;
    const d = `M${x1} ${y1}H${toX - COLUMN + WIDTH}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}m-6-4l6 4-6 4`;
    const look = [source, target].includes(pointed) ? "pointed" : states.get(source) === "landed" && "met";
    return h("path", { d, class: look, key: `${source} ${target}` });
  }

  function placed(each) {
    const [left, top] = corner(each.id).map((pixels) => `${pixels}px`);
    const after = graph.edges.filter((edge) => edge.target === each.id).map((edge) => edge.source);
    const [on, off] = [point(each.id), point(null)];
    const style = { left, top, width: `${WIDTH}px`, height: `${HEIGHT}px` };
    return node(each, { style, onpointerenter: on, onfocus: on, onpointerleave: off, onblur: off },
      after.length > 0 && h("span.unseen", `after ${after.join(", ")}`));
  }

  function drawing() {
    const corners = [...places.keys()].map(corner);
    const width = Math.max(...corners.map(([x]) => x)) + WIDTH;
    const height = Math.max(...corners.map(([, y]) => y)) + HEIGHT;
    const states = new Map(graph.nodes.map((each) => [each.id, each.state]));
    return h("div.card.dotted", scroller("Dependencies", h("div.graph",
      h("svg", { width, height, "aria-hidden": "true" }, graph.edges.map((edge) => arrow(edge, states))),
      graph.nodes.filter((each) => places.has(each.id)).map(placed))));
  }

  function view() {
    const lone = graph.nodes.filter((each) => !places.has(each.id));
    const cut = graph.truncated ? ` These are ${graph.nodes.length} of ${number(graph.total)}, open ones first.` : "";
    return [
      pageHeading("Graph", `A ticket starts when all that point to it have landed.${cut}`),
      places.size
        ? drawing()
        : empty("No ticket waits for another", "Set an order with `towpath add TITLE --after ID`, or in the form."),
      lone.length > 0 && section("Independent", { total: lone.length }, h("div.lone", lone.map((each) => node(each)))),
    ];
  }

  return { load, view };
}

function node({ id, title, state, stage }, props = {}, ...more) {
  const isUnderWay = ["running", "waiting", "needs_person"].includes(state);
  return h("a.node", { key: id, class: state, href: ticketHref(id), title: `${id}: ${title}`, ...props },
    h("span.title.clip", title),
    h("span.meta", dot(state), h("span.clip", STATES[state], isUnderWay && ` at ${stage}`)),
    more);
}
