// Whether the engine runs, and the buttons that steer it.

import { post } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { dot } from "./parts.js";
import { refresh } from "./screen.js";
import { toast } from "./toasts.js";

export function engineControls({ running, paused, stopping }) {
  let [state, text] = running ? ["running", "Running"] : ["queued", "No engine"];
  if (paused || stopping) [state, text] = ["waiting", stopping ? "Stopping" : "Paused"];
  return h("div.engine", { role: "group", "aria-label": "Engine" },
    h("span.state", { title: running ? null : "Start one with: towpath run" }, dot(state), text),
    running && !stopping && [
      paused ? button("resume", "play", "Resume") : button("pause", "pause", "Pause"),
      button("stop", "stop", "Stop"),
    ]);
}

function button(verb, picture, label) {
  const props = { onclick: () => steer(verb), "aria-label": label, title: `${label} the engine` };
  return h("button.quiet.square", props, icon(picture));
}

async function steer(verb) {
  const warning = "Stop the engine? Its agents are interrupted, and their work is saved for the next run.";
  if (verb === "stop" && !confirm(warning)) return;
  try {
    toast((await post(`engine/${verb}`)).message);
  } catch (problem) {
    toast(problem.message, "bad");
  }
  refresh();
}
