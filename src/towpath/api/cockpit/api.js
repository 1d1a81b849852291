// Calls to the HTTP API. Every failure becomes a Problem, with a cause and hints that a person can read.

import { currentToken } from "./token.js";

class Problem extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(status, cause, hints = []) {
    super(cause);
    Object.assign(this, { status, hints });
  }
}

export async function call(path, options = {}) {
  let response;
  try {
    const headers = { Authorization: `Bearer ${encodeURI(currentToken())}`, ...options.headers };
    response = await fetch(`/api/v1/${path}`, { cache: "no-store", ...options, headers });
  } catch {
    throw new Problem(0, "The server does not answer.", ["Start it again with `towpath serve`."]);
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Problem(response.status, error?.cause ?? `The server answered ${response.status}.`, error?.hints);
}

export async function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return (await call(given.length ? `${path}?${new URLSearchParams(given)}` : path)).json();
}

let posts = 0;
export const postsMade = () => posts;

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await call(path, options).finally(() => posts++)).json();
}

export const ticketPath = (id, ...rest) => ["tickets", ...[id, ...rest].map(encodeURIComponent)].join("/");
