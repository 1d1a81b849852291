// Light or dark: the system's choice, until a person picks the other.

import { recall, remember } from "./storage.js";

const root = document.documentElement;
const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export const otherTheme = () => ((root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark");

export function restoreTheme() {
  root.dataset.theme = recall("theme") ?? "";
}

export function switchTheme() {
  root.dataset.theme = otherTheme() === systemTheme() ? "" : otherTheme();
  remember("theme", root.dataset.theme);
}
