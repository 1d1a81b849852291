// A window on one attempt's log. It holds a bounded number of bytes, however long the log is.
// It follows the end only while the person is at the end and has selected nothing in it.

import { get } from "./api.js";
import { h } from "./dom.js";
import { compact } from "./format.js";
import { redraw } from "./screen.js";
import { secretsNotice } from "./secrets.js";
import { toast } from "./toasts.js";

const PIECE = 32_000;
const MOST_BYTES = 8 * PIECE;
const KINDS = { "$ ": "ran", "    ": "answered", "✗ refused:": "refused", "[towpath]": "note", "! ": "warning" };

export function logOf(path) {
  let pieces = [];
  let last = null; // the server's latest answer
  let box = null;
  let isPaging = false; // the person has left the end, and the window no longer reaches it
  let isRevealed = false;
  let work = Promise.resolve();

  const start = () => pieces[0]?.offset ?? 0;
  const end = () => pieces.at(-1)?.end ?? 0;
  const isFull = () => end() - start() > MOST_BYTES;
  const isSelected = () => !getSelection().isCollapsed && getSelection().containsNode(box, true);
  const isAtBottom = () => box.scrollHeight - box.scrollTop - box.clientHeight < 8;
  const isReading = () => box?.isConnected && (isSelected() || !isAtBottom());
  const toBottom = () => box?.scrollTo(0, box.scrollHeight);

  /** One read at a time, so that no piece is added twice. */
  const inTurn = (read) => (work = work.catch(() => null).then(read));

  async function read(offset, limit = PIECE, reveal = isRevealed) {
    last = await get(path, { offset, limit, reveal: reveal || null });
    const { text, offset: from, next_offset: to, masked } = last;
    return to > from ? [{ offset: from, end: to, masked, lines: h("div", { key: from }, blocks(text)) }] : [];
  }

  async function jump(offset) {
    pieces = await read(offset);
    isPaging = offset != null;
    redraw();
    if (isPaging) box.scrollTo(0, 0);
    else toBottom();
  }

  async function follow() {
    if (!last) return jump();
    isPaging ||= isReading() && isFull();
    if (isPaging || (!last.live && end() >= last.size)) return;
    const fresh = await read(end());
    const wasReading = isReading();
    if (!wasReading && last.size - last.next_offset > PIECE) return jump();
    pieces.push(...fresh);
    while (!wasReading && isFull()) pieces.shift();
    redraw();
    if (!wasReading) toBottom();
  }

  async function earlier() {
    // The server ends a piece at the end of a line, so a short read finds where a whole line starts.
    const rough = start() - PIECE;
    const from = rough > 2000 ? (await get(path, { offset: rough - 2000, limit: 2000 })).next_offset : 0;
    pieces.unshift(...(await read(from, Math.max(4, start() - from))));
    const belowTop = box.scrollHeight - box.scrollTop;
    redraw();
    box.scrollTop = box.scrollHeight - belowTop;
    isPaging ||= isFull();
    while (isFull()) pieces.pop();
    redraw();
  }

  async function later() {
    pieces.push(...(await read(end())));
    isPaging = last.live ? last.size - end() > PIECE : end() < last.size;
    redraw();
    const belowTop = box.scrollHeight - box.scrollTop;
    while (isFull()) pieces.shift();
    redraw();
    box.scrollTop = box.scrollHeight - belowTop;
  }

  /** The same bytes are read again, so the person keeps their place. */
  async function switchSecrets() {
    const again = [];
    for (const { offset, end: to } of pieces) {
      again.push(...(await read(offset, Math.max(4, to - offset), !isRevealed)));
    }
    [pieces, isRevealed] = [again, !isRevealed];
    redraw();
  }

  const asked = (action) => () => inTurn(action).catch((problem) => toast(problem.message, "bad"));
  const button = (label, action) => h("button.small", { key: label, onclick: asked(action) }, label);

  function view() {
    const created = (node) => {
      box = node;
      queueMicrotask(toBottom);
    };
    const silence = !last ? "Loading…" : last.live ? "Nothing has been printed yet." : "It printed nothing.";
    const hasSecrets = isRevealed || pieces.some((piece) => piece.masked);
    const log = h("div.log", { tabindex: 0, role: "group", "aria-label": "Log", created },
      start() > 0 && h("div.row",
        button("Earlier", earlier), button("Start", () => jump(0)), `${compact(start())} bytes above`),
      pieces.length ? pieces.map((piece) => piece.lines) : h("p.muted", silence),
      isPaging && (last.live || end() < last.size) && h("div.row",
        button("Later", later), button("End", () => jump())));
    return [hasSecrets && secretsNotice(isRevealed, asked(switchSecrets)), log];
  }

  return { load: () => inTurn(follow), view };
}

/** Lines of one kind share an element, which keeps a log of short lines cheap. */
function blocks(text) {
  const found = [];
  for (const line of text.replace(/\n$/, "").split("\n")) {
    const kind = Object.entries(KINDS).find(([mark]) => line.startsWith(mark))?.[1] ?? "said";
    if (found.at(-1)?.kind === kind) found.at(-1).text += `${line}\n`;
    else found.push({ kind, text: `${line}\n` });
  }
  return found.map((block) => h("pre", { class: block.kind }, block.text));
}
