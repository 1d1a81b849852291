// What surrounds every page: the menu, the engine's controls, and what to do when the server cannot be reached.

import { addForm, openAddForm } from "./add.js";
import { h } from "./dom.js";
import { engineControls } from "./engine.js";
import { icon } from "./icons.js";
import { problemNote, prose } from "./parts.js";
import { SECTIONS } from "./routes.js";
import { redraw } from "./screen.js";
import { signIn } from "./sign-in.js";
import { otherTheme, switchTheme } from "./theme.js";
import { toasts } from "./toasts.js";
import { currentToken } from "./token.js";

export function title({ board, page }) {
  const asking = board?.counts.needs_person;
  return `${asking ? `(${asking}) ` : ""}${[page.title, board?.name, "Towpath"].filter(Boolean).join(" · ")}`;
}

export function shell(state) {
  const { board, page, problem } = state;
  const isLockedOut = !currentToken() || problem?.status === 401;
  const isUsable = Boolean(board) && !isLockedOut;
  return [
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h("header.top",
      h("a.brand", { href: "#/" },
        h("img", { src: "/static/logo.svg", alt: "Towpath", width: 26, height: 26 }),
        h("strong", board?.name ?? "Towpath"),
        board && h("span.base", { title: "The base branch" }, board.base)),
      isUsable && menu(board, page),
      h("div.controls",
        isUsable && !problem && engineControls(board.engine),
        isUsable && h("button.primary", { onclick: openAddForm, "aria-label": "Add ticket", title: "Add ticket (n)" },
          icon("plus"), h("span.roomy", "Add ticket")),
        themeButton())),
    h("main", { tabindex: -1 }, isLockedOut ? signIn(Boolean(currentToken())) : content(state)),
    addForm(),
    toasts(),
  ];
}

function menu(board, page) {
  const asking = board.counts.needs_person;
  return h("nav", { "aria-label": "Pages" }, SECTIONS.map((section, key) =>
    h("a", { href: `#/${section.path}`, "aria-current": section === page.section && "page", title: `Key ${key + 1}` },
      section.label,
      section.path === "board" && asking > 0 && h("span.total.needs_person", { title: "Tickets that need you" }, asking))));
}

function themeButton() {
  const label = `Switch to the ${otherTheme()} theme`;
  const onclick = () => {
    switchTheme();
    redraw();
  };
  return h("button.quiet.square", { onclick, "aria-label": label, title: label }, icon(otherTheme()));
}

function content({ board, page, isLoaded, problem, pageProblem }) {
  const trouble = problem ?? pageProblem;
  return [
    trouble && h("div.trouble", problemNote(trouble.status === 0 ? serverGone(board) : trouble)),
    board?.alerts.map((text) => h("div.notice", { role: "alert" }, icon("warning"), h("p", prose(text)))),
    isLoaded && h("div.page", { key: page.key, class: problem && "stale" }, page.view(board)),
    !isLoaded && !trouble && h("p.loading", "Loading…"),
  ];
}

function serverGone(board) {
  return {
    message: `The server does not answer.${board ? " This is what it last said." : ""}`,
    hints: ["Start it again with `towpath serve` and open the link that it prints. This page keeps trying."],
  };
}
