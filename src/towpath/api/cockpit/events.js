// The event stream. It is read with fetch, as EventSource cannot send a token.

import { call } from "./api.js";

let stream = null;
let lastId = null;

// A browser allows six connections to one server, so tabs in the background must not each hold one.
document.addEventListener("visibilitychange", () => document.hidden && stream?.abort());

/** Opens the stream unless it is open. Called after every load, which is how a broken stream is resumed. */
export async function listen(after, onEvent) {
  if (stream || document.hidden) return;
  stream = new AbortController();
  try {
    const headers = { "Last-Event-ID": lastId ?? after };
    await read(await call("events", { headers, signal: stream.signal }), onEvent);
  } catch {
    // The next load of the board says what is wrong.
  }
  stream = null;
}

async function read(response, onEvent) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unfinished + chunk.value).split(/\r?\n\r?\n/);
    unfinished = events.pop();
    for (const event of events) lastId = /^id: ?(.*)$/m.exec(event)?.[1] ?? lastId;
    if (events.some((event) => /^data:/m.test(event))) onEvent();
  }
}
