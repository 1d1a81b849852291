// The notice above a diff or a log in which the server has masked something, and its switch.

import { h } from "./dom.js";
import { icon } from "./icons.js";

export function secretsNotice(isRevealed, onclick) {
  return h("div.notice.secrets", { key: "secrets" }, icon("shield"),
    h("div.row",
      isRevealed ? "Secrets are in plain sight." : "What looks like a secret is masked.",
      h("button.small", { onclick }, isRevealed ? "Mask secrets" : "Reveal secrets")));
}
