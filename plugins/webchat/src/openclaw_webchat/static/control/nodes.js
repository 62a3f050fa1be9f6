import { useConsents } from "../chat/consent.js";
import { useAction, useCall } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { AddNodeHelp } from "../ui/add-node.js";
import { Failure, Loaded } from "../ui/notice.js";
import { Time } from "../ui/time.js";

function Node({ node }) {
  const { connected, caps, commands, scope } = node;
  const name = node.displayName || node.nodeId.slice(0, 12);
  const facts = [
    node.platform,
    node.version,
    [node.userId, node.orgId].filter(Boolean).join(" @ "),
  ];
  const abilities = [...new Set([...caps.filter((cap) => cap !== "agent"), ...commands])];
  return html`
    <section class="card stack tight" aria-label=${name}>
      <div class="row">
        <h2 class="grow" dir="auto">${name}</h2>
        <span class="badge">${t(caps.includes("agent") ? "node.agent" : "node.device")}</span>
        <span class="badge">${t(`scope.${scope}`)}</span>
        <span class="badge ${connected ? "ok" : ""}">${t(connected ? "online" : "offline")}</span>
      </div>
      <p class="plain" dir="auto">${node.description}</p>
      <p class="muted small">
        ${facts.filter(Boolean).join(" · ")}
        ${connected && html` · ${t("node.joined")} <${Time} at=${node.connectedAtMs} />`}
      </p>
      <div class="row">${abilities.map((each) => html`<code class="badge">${each}</code>`)}</div>
    </section>`;
}

function Consents({ client }) {
  const { data, reload } = useConsents(client);
  const { run, isBusy, error } = useAction();
  if (!data?.consents.length) return null;
  const revoke = (nodeId) => run(() => client.call("node.consent.revoke", { nodeId }).then(reload));
  const draw = ({ nodeId, displayName, userId, grantedAtMs }) => html`
    <div class="card row" key=${nodeId}>
      <bdi class="grow">${t("node.of", { node: displayName || nodeId.slice(0, 12), owner: userId })}</bdi>
      <span class="muted small"><${Time} at=${grantedAtMs} /></span>
      <button disabled=${isBusy} onClick=${() => revoke(nodeId)}>${t("consent.revoke")}</button>
    </div>`;
  return html`
    <section class="stack" aria-label=${t("consent.always")}>
      <h2>${t("consent.always")}</h2>
      <p class="muted">${t("consent.effect")}</p>
      ${data.consents.map(draw)}
      <${Failure} error=${error} />
    </section>`;
}

export default function Nodes({ client }) {
  const list = useCall(client, "node.list", {}, ["node.changed"]);
  const draw = ({ nodes }) =>
    nodes.length === 0
      ? html`<p class="card muted">${t("nodes.none")}</p>`
      : nodes.map((node) => html`<${Node} key=${node.nodeId} node=${node} />`);
  return html`
    <${Loaded} of=${list}>${draw}<//>
    <${Consents} client=${client} />
    <h2>${t("nodes.add")}</h2>
    <${AddNodeHelp} client=${client} />`;
}
