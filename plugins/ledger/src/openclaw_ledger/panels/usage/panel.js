import { html, Loaded, Notice, translator, useCall, useState } from "openclaw";
import { Chart } from "./chart.js";
import { dollars, priceOf, STRINGS } from "./strings.js";

const SPANS = [7, 30, 90];

export default function Usage({ client, lang }) {
  const t = translator(STRINGS, lang);
  const [days, setDays] = useState(30);
  const [measure, setMeasure] = useState("tokens");
  const usage = useCall(client, "ledger.usage", { days }, ["ledger.budget"]);
  const locale = { lang, t };

  const choice = (name) => html`
    <button class=${name === measure ? "" : "quiet"} aria-pressed=${name === measure}
      onClick=${() => setMeasure(name)}>${t(name)}</button>`;
  const spent = (report) => html`
    <section class="card stack">
      <div class="row"><h2 class="grow">${t("chart")}</h2>${["tokens", "cost"].map(choice)}</div>
      <${Chart} report=${report} measure=${measure} ...${locale} />
      <small class="muted">${t("zone", { zone: report.timeZone })}</small>
    </section>
    ${
      report.total.unpricedTokens > 0 &&
      html`<${Notice} kind="info">${t("unpriced", { tokens: report.total.unpricedTokens.toLocaleString(lang) })}<//>`
    }`;
  const shown = (report) => html`
    <div class="usage-tiles">
      <${Tile} title=${t("today")} line=${report.days.at(-1)} ...${locale} />
      <${Tile} title=${t("lastDays", { days: report.days.length })} line=${report.total} ...${locale} />
      <${Tile} title=${t("unattended")} line=${report.unattended} ...${locale} />
    </div>
    ${report.total.calls ? spent(report) : html`<p class="card muted">${t("nothing")}</p>`}
    ${report.budgets.length > 0 && html`<${Budgets} report=${report} ...${locale} />`}
    ${["models", "agents", "channels", "accounts", "nodes"]
      .filter((group) => report[group].length > (group === "accounts" ? 1 : 0))
      .map(
        (group) =>
          html`<${Table} key=${group} title=${t(group)} lines=${report[group]} ...${locale} />`,
      )}`;
  return html`
    <div class="stack usage">
      <div class="row">
        <select aria-label=${t("span")} value=${days} onChange=${(event) => setDays(Number(event.target.value))}>
          ${SPANS.map((each) => html`<option value=${each}>${t("lastDays", { days: each })}</option>`)}
        </select>
        <span class="grow" />
        <button onClick=${usage.reload}>${t("reload")}</button>
      </div>
      <${Loaded} of=${usage}>${shown}<//>
    </div>`;
}

function Tile({ title, line, lang, t }) {
  return html`
    <div class="card">
      <span class="muted">${title}</span>
      <b>${t("tokenCount", { tokens: line.tokens.toLocaleString(lang, { notation: "compact" }) })}</b>
      <span>${priceOf(line, t, "priceUnknown")}</span>
    </div>`;
}

function Budgets({ report, lang, t }) {
  const budget = (each) => {
    const [used, limit] = [each.used, each.limit].map((value) =>
      each.unit === "usd" ? dollars(value) : value.toLocaleString(lang),
    );
    const title = t(`scope.${each.scope}`, each);
    const share = each.isSpent ? 100 : (100 * each.used) / each.limit;
    return html`
      <div class="usage-budget">
        <div class="row">
          <span class="grow">${title} ${each.isSpent && html`<span class="badge error">${t("spent")}</span>`}</span>
          <span>${used} / ${each.unit === "usd" ? limit : t("tokenCount", { tokens: limit })}</span>
        </div>
        <div class="usage-meter ${each.isSpent ? "usage-full" : ""}" role="meter" aria-label=${title}
          aria-valuenow=${Math.round(share)}><i style=${{ width: `${share}%` }} /></div>
        <small class="muted">
          <code>${each.setting}</code>${" "}
          ${each.unpricedTokens > 0 && t("standIn", { tokens: each.unpricedTokens.toLocaleString(lang) })}
        </small>
      </div>`;
  };
  const time = new Date(report.resetsAt).toLocaleString(lang, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return html`
    <section class="card stack">
      <h2>${t("budgets")}</h2>
      ${report.budgets.map(budget)}
      <small class="muted">${t("resets", { time })}</small>
    </section>`;
}

function Table({ title, lines, lang, t }) {
  const row = (line) => html`
    <tr key=${line.name}>
      <td>${line.name || t("none")}</td>
      ${[line.calls, line.tokens, line.cacheRead].map((each) => html`<td>${each.toLocaleString(lang)}</td>`)}
      <td>${priceOf(line, t)}</td>
    </tr>`;
  return html`
    <div class="card usage-table">
      <table>
        <thead>
          <tr><th>${title}</th>${["calls", "tokens", "cached", "cost"].map((each) => html`<th>${t(each)}</th>`)}</tr>
        </thead>
        <tbody>${lines.map(row)}</tbody>
      </table>
    </div>`;
}
