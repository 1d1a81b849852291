// The token arrives in the link's fragment, which no server or referrer sees, and leaves the address bar at once.

import { recall, remember } from "./storage.js";

let token = recall("token");

export const currentToken = () => token;

export function setToken(value) {
  token = value;
  remember("token", value);
}

/** Returns whether the address held a token. */
export function takeTokenFromAddress() {
  const found = tokenIn(location.hash);
  if (!found) return false;
  setToken(found);
  history.replaceState(null, "", `${location.pathname}#/`);
  return true;
}

export function tokenIn(link) {
  const found = /#token=([^&\s]+)/.exec(link)?.[1];
  try {
    return found && decodeURIComponent(found);
  } catch {
    return found;
  }
}
