// A ticket's change. Finished work is never swapped under its reader: they are told, and choose when to see it.

import { get, ticketPath } from "./api.js";
import { diffFile, tally } from "./diff-file.js";
import { h } from "./dom.js";
import { count, number, short } from "./format.js";
import { icon } from "./icons.js";
import { redraw } from "./screen.js";

const LINES_OPEN_AT_FIRST = 1500;

export function diffTab(id) {
  let shown = null;
  let newer = null;
  let version = null;
  let files = [];

  function show(diff) {
    if (shown?.head !== diff.head) {
      let room = LINES_OPEN_AT_FIRST;
      files = diff.files.map((file) => {
        const lines = file.text.split("\n").length;
        const isOpen = lines <= room;
        room -= isOpen ? lines : 0;
        return diffFile(file, isOpen, () => wholeFile(file.path));
      });
    }
    [shown, newer] = [diff, null];
  }

  async function wholeFile(path) {
    const diff = await get(ticketPath(id, "diff"), { path });
    if (diff.head !== shown.head || !diff.files.length) throw new Error("That file is no longer in this diff.");
    return diff.files[0];
  }

  async function load(ticket) {
    const current = JSON.stringify([ticket.state, ticket.commit, ticket.patch, ticket.checkpoints]);
    if (current === version) return;
    const diff = await get(ticketPath(id, "diff"));
    version = current;
    if (shown?.patch && diff.patch !== shown.patch) newer = diff;
    else show(diff);
  }

  function onOpen() {
    [shown, newer, version] = [null, null, null];
  }

  function notices() {
    const onclick = () => {
      show(newer);
      redraw();
    };
    return [
      newer && h("div.notice", { key: "newer", role: "status" }, icon("warning"),
        h("div.row", "The work has changed since this diff.", h("button.small", { onclick }, "Show the new diff"))),
      shown.source === "draft" && h("div.notice.waiting", icon("clock"),
        h("p", "A draft, from the last checkpoint. It is unreviewed and unverified.")),
    ];
  }

  function view() {
    if (!shown) return h("p.loading", "Loading…");
    if (!shown.total_files) return h("p.nothing", "No change yet. A draft appears with the first checkpoint.");
    const left = shown.total_files - files.length;
    return [
      notices(),
      h("div.meta", h("span", count(shown.total_files, "file")), tally(shown),
        h("code", `${short(shown.base)}..${short(shown.head)}`)),
      files.map((view) => view()),
      left > 0 && h("p.nothing", `${number(left)} more are not listed. Read them with `,
        h("code", `git diff ${short(shown.base)} ${short(shown.head)}`)),
    ];
  }

  return { label: "Diff", load, view, onOpen, patchSeen: () => shown?.patch };
}
