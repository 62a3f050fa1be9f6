import { html, Loaded, Time, translator, useCall, useEffect, useState } from "openclaw";
import { causeOf, dollars, STRINGS, stageOf, summaryOf, textOf } from "./strings.js";

const TONES = {
  answered: "ok",
  refused: "warning",
  blocked: "warning",
  "over-budget": "warning",
  failed: "error",
  undelivered: "error",
};
const UNSETTLED = ["waiting", "running", "sending"];
const POLL_MS = 2000;
const TYPING_MS = 250;

export default function Why({ client, lang, params, open }) {
  const shared = { client, lang, open, t: translator(STRINGS, lang) };
  return params?.runId
    ? html`<${Story} key=${params.runId} id=${params.runId} ...${shared} />`
    : html`<${Messages} ...${shared} />`;
}

function Messages({ client, lang, t, open }) {
  const [typed, setTyped] = useState("");
  const [search, setSearch] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSearch(typed), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const recent = useCall(client, "ledger.recent", { search, limit: 50 });
  usePolling(recent, recent.data?.messages ?? []);

  const row = (each) => html`
    <li key=${each.id}>
      <button class="quiet" onClick=${() => open("why", { runId: each.id })}>
        <span class="why-fate"><${Fate} of=${each} t=${t} /></span>
        <span class="why-text">${each.text || t("noText")}</span>
        <span class="why-when muted"><${Time} at=${each.at} /></span>
        <span class="why-cause muted">
          ${[each.sender, summaryOf(each, lang) || each.cause].filter(Boolean).join(" · ")}
        </span>
      </button>
    </li>`;
  return html`
    <div class="stack why">
      <div class="row">
        <input class="grow" type="search" maxlength="256" value=${typed} placeholder=${t("search")}
          aria-label=${t("search")} onInput=${(event) => setTyped(event.target.value)} />
        <button onClick=${recent.reload}>${t("reload")}</button>
      </div>
      <${Loaded} of=${recent}>
        ${({ messages }) =>
          messages.length
            ? html`<ul class="card why-list">${messages.map(row)}</ul>`
            : html`<p class="muted">${t(search ? "noMatch" : "none")}</p>`}
      <//>
    </div>`;
}

function Story({ client, id, lang, t, open }) {
  const story = useCall(client, "ledger.why", { id });
  usePolling(story, story.data ? [story.data] : []);

  const step = (each) => html`
    <li class=${each.data.failed || each.stage === "failure" ? "why-bad" : ""}>
      <time class="muted">${new Date(each.at).toLocaleTimeString(lang, { hour12: false })}</time>
      <b>${stageOf(each, lang)}</b>
      <span>${textOf(each, lang)}</span>
    </li>`;
  const told = (data) => html`
    <section class="card stack">
      <div class="row"><${Fate} of=${data} t=${t} /><b>${summaryOf(data, lang)}</b></div>
      <p class="why-verdict">${causeOf(data, lang)}</p>
      ${data.text && html`<blockquote>${data.text}</blockquote>`}
      <dl>
        ${facts(data, lang, t).map(([name, value]) => html`<dt class="muted">${t(name)}</dt><dd>${value}</dd>`)}
      </dl>
    </section>
    <ol class="card why-steps">${data.steps.map(step)}</ol>`;
  return html`
    <div class="stack why">
      <div class="row"><button class="quiet" onClick=${() => open("why", {})}>← ${t("all")}</button></div>
      <${Loaded} of=${story}>${told}<//>
    </div>`;
}

function Fate({ of, t }) {
  return html`<span class="badge ${TONES[of.fate] ?? ""}">${t(`fate.${of.fate}`)}</span>`;
}

function facts(story, lang, t) {
  const cost = story.cost != null && dollars(story.cost);
  const price = !cost ? t("unknown") : story.unpricedTokens ? t("partlyUnknown", { cost }) : cost;
  const tokens = t("tokens", { tokens: story.tokens.toLocaleString(lang) });
  return [
    ["id", story.id],
    ["from", story.sender && `${story.sender} · ${story.channel}`],
    ["session", story.sessionKey],
    ["came", new Date(story.at).toLocaleString(lang)],
    ["spent", story.tokens && `${tokens} · ${price}`],
  ].filter(([, value]) => value);
}

/** Delivery and admission raise no event for clients, so a story that goes on is asked for again. */
function usePolling(call, stories) {
  const isUnsettled = stories.some((each) => UNSETTLED.includes(each.fate));
  useEffect(() => {
    if (!isUnsettled) return undefined;
    const timer = setInterval(() => document.hidden || call.reload(), POLL_MS);
    return () => clearInterval(timer);
  }, [isUnsettled, call.reload]);
}
