// What a person sees without a token, or with one that the server refuses.

import { h } from "./dom.js";
import { command } from "./parts.js";
import { refresh } from "./screen.js";
import { setToken, tokenIn } from "./token.js";

export function signIn(wasRefused) {
  return h("form.sign-in.card", { onsubmit },
    h("h1", wasRefused ? "This link is no longer valid" : "Open the Cockpit from its link"),
    h("p.muted", wasRefused
      ? "The server refused the token, most likely because it was started again and made a new one."
      : "This page can approve and cancel work, so it needs the token that is part of the link."),
    h("p", "Open the link that this command printed in your repository:"),
    command("towpath serve"),
    h("label.field", "Or paste the link or the token",
      h("input", { name: "token", type: "password", required: true, autocomplete: "off" })),
    h("div.row", h("button.primary", "Connect")));
}

function onsubmit(event) {
  event.preventDefault();
  const given = event.target.elements.token.value.trim();
  setToken(tokenIn(given) ?? given);
  event.target.reset();
  refresh();
}
