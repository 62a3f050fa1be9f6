import { useInterval } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { html, useState } from "../lib/view.js";

const MINUTE = 60_000;
const UNITS = [
  ["day", 24 * 60 * MINUTE],
  ["hour", 60 * MINUTE],
  ["minute", MINUTE],
];
const WEEK = 7 * UNITS[0][1];
const formats = new Map();

// Making a format takes far longer than using one, and a long list uses hundreds.
function formatsFor(lang) {
  if (!formats.has(lang)) {
    formats.set(lang, {
      relative: new Intl.RelativeTimeFormat(lang, { style: "short" }),
      date: new Intl.DateTimeFormat(lang, { dateStyle: "medium" }),
      full: new Intl.DateTimeFormat(lang, { dateStyle: "medium", timeStyle: "short" }),
    });
  }
  return formats.get(lang);
}

export function Time({ at }) {
  const [, setNow] = useState();
  useInterval(() => setNow(Date.now()), MINUTE);
  if (!at) return null;
  const { relative, date, full } = formatsFor(document.documentElement.lang);
  const span = at - Date.now();
  const [unit, size] = UNITS.find(([, size]) => Math.abs(span) >= size) ?? [];
  const near = unit ? relative.format(Math.trunc(span / size), unit) : t("justNow");
  return html`
    <time datetime=${new Date(at).toISOString()} title=${full.format(at)}>
      ${Math.abs(span) > WEEK ? date.format(at) : near}
    </time>`;
}
