import { html, useState } from "openclaw";
import { dollars, priceOf } from "./strings.js";

const COLOURS = 5;
const DAY_LABELS = 5;

/** A bar for each day, stacked by model. `measure` is `tokens` or `cost`. */
export function Chart({ report, measure, lang, t }) {
  const [pointed, point] = useState(null);
  const { days } = report;
  const size = (line) => line?.[measure] ?? 0;
  const models = [...report.models];
  // While there are colours for all, each model keeps its own from one measure to the other.
  if (models.length > COLOURS) models.sort((a, b) => size(b) - size(a));
  const named = models.slice(0, COLOURS).map((each) => each.name);
  const top = ceiling(Math.max(...days.map(size)));
  const tick = (value) =>
    measure === "cost" ? dollars(value) : value.toLocaleString(lang, { notation: "compact" });
  const date = (day) =>
    new Date(`${day.name}T12:00`).toLocaleDateString(lang, { month: "short", day: "numeric" });
  const caption = (day) =>
    `${date(day)} · ${t("tokenCount", { tokens: day.tokens.toLocaleString(lang) })}` +
    (day.calls ? ` · ${priceOf(day, t, "priceUnknown")}` : "");
  const every = Math.ceil(days.length / (days.length > 7 ? DAY_LABELS : 7));

  const bar = (day, index) => {
    const parts = named.map((name) => size(day.models[name]));
    parts.push(size(day) - parts.reduce((sum, each) => sum + each, 0));
    const part = (value, colour) =>
      value / top > 1e-9 &&
      html`<i class="usage-${colour < named.length ? colour : "rest"}" style=${{ height: `${(100 * value) / top}%` }} />`;
    return html`
      <li key=${day.name} aria-label=${caption(day)} onPointerEnter=${() => point(day.name)}>
        ${parts.map(part)}
        ${measure === "cost" && day.unpricedTokens > 0 && html`<em class="muted">?</em>`}
        ${(days.length - 1 - index) % every === 0 && html`<small class="muted">${date(day)}</small>`}
      </li>`;
  };
  return html`
    <figure class="usage-chart">
      <div class="usage-axis muted">${[top, top / 2, 0].map((each) => html`<small>${tick(each)}</small>`)}</div>
      <ol onPointerLeave=${() => point(null)}>${days.map(bar)}</ol>
      <figcaption>
        <b>${caption(days.find((day) => day.name === pointed) ?? days.at(-1))}</b>
        ${named.map((name, colour) => html`<span><i class="usage-${colour}" />${name}</span>`)}
        ${models.length > COLOURS && html`<span><i class="usage-rest" />${t("others")}</span>`}
      </figcaption>
    </figure>`;
}

/** The least round number that is no smaller, and whose half is round too. */
function ceiling(value) {
  if (!value) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((each) => each * power >= value);
}
