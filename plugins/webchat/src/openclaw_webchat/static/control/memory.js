import { useCall, useOptionalCall } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { address } from "../lib/route.js";
import { html } from "../lib/view.js";
import { Markdown } from "../ui/markdown.js";
import { Loaded, Notice } from "../ui/notice.js";

function Results({ client, agentId, query, linkTo }) {
  const search = useCall(client, "memory.search", { agentId, query });
  const passage = ({ path, startLine, endLine, text, isExternal }) => html`
    <section class="card stack tight">
      <p class="row small">
        ${isExternal ? path : html`<a href=${linkTo({ query, path })}>${path}</a>`}
        <span class="muted">${t("memory.lines", { startLine, endLine })}</span>
      </p>
      <${Markdown} text=${text} />
    </section>`;
  const draw = ({ results, degraded, skipped }) => html`
    ${[degraded, ...skipped].map((why) => why && html`<${Notice} kind="warning">${why}<//>`)}
    ${results.length > 0 ? results.map(passage) : html`<p class="card muted">${t("noMatch")}</p>`}`;
  return html`<${Loaded} of=${search}>${draw}<//>`;
}

function File({ client, agentId, path }) {
  const file = useCall(client, "memory.get", { agentId, path });
  return html`
    <h2>${path}</h2>
    <${Loaded} of=${file}>${({ text }) => html`<div class="card"><${Markdown} text=${text} /></div>`}<//>`;
}

function Files({ client, agentId, linkTo }) {
  const list = useCall(client, "memory.files", { agentId });
  const link = (path) => html`<li><a href=${linkTo({ path })}>${path}</a></li>`;
  const draw = ({ files }) =>
    files.length > 0
      ? html`<ul class="card links">${files.map(link)}</ul>`
      : html`<p class="card muted">${t("memory.none")}</p>`;
  return html`<h2>${t("memory.files")}</h2><${Loaded} of=${list}>${draw}<//>`;
}

export default function Memory({ client, params, open, ...chat }) {
  const { query = "", path, agentId = chat.agentId } = params;
  const agents = useOptionalCall(client, "agents.list").data?.agents;
  const scoped = (more) => ({ ...(params.agentId && { agentId }), ...more });
  const linkTo = (more) => address("control", "memory", scoped(more));
  const submit = (event) => {
    event.preventDefault();
    open("memory", scoped({ query: new FormData(event.target).get("query").trim() }));
  };
  const Body = path ? File : query ? Results : Files;
  return html`
    <form class="row" role="search" onSubmit=${submit}>
      ${
        agents?.length > 1 &&
        html`
          <select aria-label=${t("agent")} value=${agentId} onChange=${({ target }) => open("memory", { agentId: target.value })}>
            ${agents.map(({ id, name }) => html`<option value=${id}>${name || id}</option>`)}
          </select>`
      }
      <input class="grow" type="search" name="query" aria-label=${t("memory.search")} placeholder=${t("memory.search")} defaultValue=${query} />
      <button class="primary">${t("search")}</button>
    </form>
    ${(path || query) && html`<p><a href=${linkTo({})}>${t("memory.all")}</a></p>`}
    <${Body} ...${{ client, agentId, query, path, linkTo }} />`;
}
