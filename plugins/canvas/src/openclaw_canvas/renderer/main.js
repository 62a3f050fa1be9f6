// At /a2ui/ this draws the surfaces. At /view/ it also frames the agent's page.
import { CanvasConnection } from "./connection.js";
import { Surface } from "./surface.js";
import { html, lang, query, render, texts, useState } from "./view.js";

const isView = location.pathname.endsWith("/view/");

function Empty() {
  return html`<div class="empty"><h1>${texts.empty}</h1><p class="muted">${texts.hint}</p></div>`;
}

function Content({ connection }) {
  const { showing, presentations, page, files, surfaces } = connection.state;
  const [choice, setChoice] = useState({});
  const has = { page: isView && page !== null, a2ui: surfaces.length > 0 };
  // The user's choice stands until the agent shows something else.
  const presentation = `${showing} ${presentations}`;
  const wanted = choice.presentation === presentation ? choice.kind : showing;
  const kinds = wanted === "nothing" && isView ? [] : Object.keys(has).filter((kind) => has[kind]);
  const shown = kinds.includes(wanted) ? wanted : kinds[0];
  const switcher = (kind) => html`
    <button class="quiet" aria-pressed=${String(kind === shown)}
      onClick=${() => setChoice({ presentation, kind })}>${texts[kind]}</button>`;
  return html`
    ${kinds.length > 1 && html`<nav aria-label=${texts.canvas}>${kinds.map(switcher)}</nav>`}
    <main class=${shown}>
      ${
        shown === "page" &&
        html`<iframe key=${`${presentations} ${page}`} title=${texts.page} src=${files + page}
        sandbox="allow-scripts allow-forms" />`
      }
      ${
        shown === "a2ui" &&
        surfaces.map(
          (each) => html`<${Surface} key=${each.id} connection=${connection} ...${each} />`,
        )
      }
      ${!shown && html`<${Empty} />`}
    </main>`;
}

function Status({ connection: { status, feedback, state } }) {
  const isReadOnly = state?.mayAct === false && state.surfaces.length > 0;
  const [kind, text] =
    (texts[status] && ["warning", texts[status]]) ||
    (feedback?.error && ["error", texts.failed + feedback.error]) ||
    (feedback?.sent && ["ok", texts.sent]) ||
    (isReadOnly && ["info", texts.readOnly]) ||
    [];
  return html`<div role="status">${text && html`<p class="notice ${kind}">${text}</p>`}</div>`;
}

const connection = new CanvasConnection(() => {
  const content = connection.state && html`<${Content} connection=${connection} />`;
  render([content, html`<${Status} connection=${connection} />`], document.body);
});

document.title = texts.canvas;
document.documentElement.lang = lang === "zh" ? "zh-CN" : "en";
document.documentElement.dataset.theme = query.get("theme") ?? "";

// What the native OpenClaw apps call for canvas.a2ui.pushJSONL and canvas.a2ui.reset.
function forward(jsonl) {
  connection.push(jsonl);
  return { ok: true };
}
globalThis.openclawA2UI = {
  applyMessages: (messages) => forward(JSON.stringify(messages)),
  reset: () => forward(null),
  getSurfaces: () => connection.state?.surfaces.map(({ id }) => id) ?? [],
};
