import { browserStorage } from "./storage.js";
import { Store } from "./store.js";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function current() {
  const spoken = navigator.languages.find((tag) => /^(en|zh)\b/.test(tag)) ?? "en";
  return {
    lang: browserStorage.get("lang") ?? spoken.slice(0, 2),
    theme: browserStorage.get("theme") ?? (prefersDark.matches ? "dark" : "light"),
  };
}

export const preferences = new Store({});

function apply(state) {
  document.documentElement.lang = state.lang === "zh" ? "zh-Hans" : "en";
  document.documentElement.dataset.theme = state.theme;
  preferences.set(state);
}

export function prefer(name, value) {
  // Choosing what the system has goes back to following it.
  browserStorage.set(name, null);
  if (current()[name] !== value) browserStorage.set(name, value);
  apply({ ...preferences.state, [name]: value });
}

prefersDark.addEventListener("change", () => apply(current()));
apply(current());
