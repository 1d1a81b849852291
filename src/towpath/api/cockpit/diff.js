// A ticket's change. Finished work is never swapped under its reader: they are told, and choose when to see it.

import { get, ticketPath } from "./api.js";
import { diffFile } from "./diff-file.js";
import { numbered } from "./diff-lines.js";
import { h } from "./dom.js";
import { count, number, short } from "./format.js";
import { icon } from "./icons.js";
import { choice, tally } from "./parts.js";
import { redraw } from "./screen.js";
import { secretsNotice } from "./secrets.js";
import { toast } from "./toasts.js";

const LINES_OPEN_AT_FIRST = 1500;
const SPANS = [[false, "The whole change"], [true, "Since I sent it back"]];

const isSame = (a, b) => a?.head === b.head && a.base === b.base;
const versionOf = (diff) => diff?.patch ?? diff?.head;

export function diffTab(id, comments) {
  let shown = null; // always masked
  let newer = null;
  let version = null;
  let files = [];
  let isSinceRejection = false;
  let fetchedWhole = [];
  let isMasked = false;
  let revealed = null; // by path and line, while the person wants to see secrets

  const read = (query) => get(ticketPath(id, "diff"), { since_rejection: isSinceRejection || null, ...query });

  function show(diff) {
    if (!isSame(shown, diff) || shown.masked !== diff.masked) {
      let room = LINES_OPEN_AT_FIRST;
      [fetchedWhole, isMasked, revealed] = [[], diff.masked, null];
      files = diff.files.map((file) => {
        const lines = file.text.split("\n").length;
        const isOpen = lines <= room;
        room -= isOpen ? lines : 0;
        return diffFile(file, isOpen, () => wholeFile(file.path));
      });
    }
    [shown, newer] = [diff, null];
  }

  async function readShown(query) {
    const diff = await read(query);
    if (!isSame(shown, diff)) throw new Error("The work has changed since this diff.");
    return diff;
  }

  async function wholeFile(path) {
    const diff = await readShown({ path });
    if (!diff.files.length) throw new Error("That file is no longer in this diff.");
    fetchedWhole.push(path);
    isMasked ||= diff.masked;
    if (revealed) await reveal();
    return diff.files[0];
  }

  async function reveal() {
    const diffs = await Promise.all([null, ...fetchedWhole].map((path) => readShown({ path, reveal: true })));
    const byLine = (file) => new Map(numbered(file.text).map((line) => [line.id, line.content]));
    revealed = new Map(diffs.flatMap((diff) => diff.files).map((file) => [file.path, byLine(file)]));
  }

  async function compare(isSince) {
    const diff = await read({ since_rejection: isSince || null });
    isSinceRejection = isSince;
    show(diff);
  }

  async function load(ticket) {
    const current = JSON.stringify([ticket.state, ticket.commit, ticket.patch, ticket.checkpoints]);
    if (current === version) return;
    const asked = isSinceRejection;
    const diff = await read();
    if (asked !== isSinceRejection) return;
    version = current;
    // Nor is a draft swapped under a comment that is being written.
    const isHeld = shown?.patch || (shown?.head && comments.editing());
    if (isHeld && versionOf(diff) !== versionOf(shown)) newer = diff;
    else show(diff);
  }

  function onOpen() {
    [shown, newer, version, isSinceRejection] = [null, null, null, false];
  }

  const act = (action) => async (value) => {
    try {
      await action(value);
    } catch (problem) {
      toast(problem.message, "bad");
    }
    redraw();
  };

  function notices() {
    const onclick = act(() => show(newer));
    return [
      newer && h("div.notice", { key: "newer", role: "status" }, icon("warning"),
        h("div.row", "The work has changed since this diff.", h("button.small", { onclick }, "Show the new diff"))),
      shown.source === "draft" && h("div.notice.waiting", icon("clock"),
        h("p", "A draft, from the last checkpoint. It is unreviewed and unverified.")),
      isMasked && secretsNotice(Boolean(revealed), act(() => (revealed ? (revealed = null) : reveal()))),
    ];
  }

  function content(ticket) {
    if (!shown.total_files) {
      if (isSinceRejection) return h("p.nothing", "Nothing has changed since you sent it back.");
      if (ticket.state === "answered" || ticket.question === "no_change") return h("p.nothing", "Nothing was changed.");
      return h("p.nothing", "No change yet. A draft appears with the first checkpoint.");
    }
    const left = shown.total_files - files.length;
    const about = { version: versionOf(shown), isOfRejected: isSinceRejection };
    return [
      h("div.meta", h("span", count(shown.total_files, "file")), tally(shown),
        h("code", `${short(shown.base)}..${short(shown.head)}`),
        h("span.how.by-mouse", "Click a line's number to comment on it."),
        h("span.how.by-touch", "Tap a line to comment on it.")),
      files.map((view) => view({ comments, about, revealed })),
      left > 0 && h("p.nothing", `${number(left)} more are not listed. Read them with `,
        h("code", `git diff ${short(shown.base)} ${short(shown.head)}`)),
    ];
  }

  function view(ticket) {
    if (!shown) return h("p.loading", "Loading…");
    const canCompare = shown.was_rejected || newer?.was_rejected || isSinceRejection;
    return [notices(), canCompare && choice("Compare", SPANS, isSinceRejection, act(compare)), content(ticket)];
  }

  return { label: "Diff", load, view, onOpen, patchSeen: () => shown?.patch, versionSeen: () => versionOf(shown) };
}
