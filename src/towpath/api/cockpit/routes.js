// Which page an address shows. A page is `{ title, load?(board), view(board), keys? }`, made afresh for each visit.

import { boardPage } from "./board.js";
import { convergencePage } from "./convergence.js";
import { digestPage } from "./digest.js";
import { graphPage } from "./graph.js";
import { homePage } from "./home.js";
import { empty } from "./parts.js";
import { reportPage } from "./report.js";
import { ticketPage } from "./ticket.js";
import { ticketsPage } from "./tickets.js";
import { timelinePage } from "./timeline.js";

export const SECTIONS = [
  { path: "board", label: "Board", page: boardPage },
  { path: "digest", label: "Digest", page: digestPage },
  { path: "tickets", label: "Tickets", page: ticketsPage },
  { path: "timeline", label: "Timeline", page: timelinePage },
  { path: "graph", label: "Graph", page: graphPage },
  { path: "report", label: "Report", page: reportPage },
  { path: "convergence", label: "Convergence", page: convergencePage },
];

const lost = () => ({ view: () => empty("There is no such page", "Pick one from the menu above.") });

export function route(hash) {
  const [address, search] = hash.replace(/^#\/?/, "").split("?");
  const [path, id] = address.split("/");
  const section = SECTIONS.find((each) => each.path === path);
  const query = new URLSearchParams(search);
  const page = path === "tickets" && id ? ticketPage(id, query) : (section?.page ?? (path ? lost : homePage))(query);
  return { title: section?.label ?? "Not found", section, key: hash, ...page };
}
