// Another account's node reads what it is sent, so the sender is asked, or at least told first.
import { useAction, useOptionalCall } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { escapeInvisible, nodeName } from "../lib/text.js";
import { html } from "../lib/view.js";
import { Failure, Notice } from "../ui/notice.js";

const MAX_NAMED = 8;

const nameOf = (node) => escapeInvisible(nodeName([node], node.nodeId).slice(0, 80));

/** `node` is the details of a `NODE_NEEDS_CONSENT`. */
export function Consent({ client, node, onSend }) {
  const { run, isBusy, error } = useAction();
  const { nodeId, userId, mine } = node;
  const always = async () => {
    await client.call("node.consent.grant", { nodeId });
    onSend(nodeId);
  };
  return html`
    <${Notice} kind="warning">
      <div class="stack tight">
        <p>${t("consent.ask", { node: nameOf(node), owner: userId })}</p>
        <p class="muted small">
          ${mine ? t("consent.mineIs", { node: nameOf(mine) }) : t("consent.mineOffline")}
        </p>
        <div class="row">
          <button disabled=${isBusy} onClick=${() => onSend(nodeId)}>${t("consent.there")}</button>
          <button disabled=${isBusy} onClick=${() => run(always)}>${t("consent.always")}</button>
          <button class="primary" disabled=${isBusy || !mine} onClick=${() => onSend(mine.nodeId)}>
            ${t("consent.mine")}
          </button>
        </div>
      </div>
    <//>
    <${Failure} error=${error} />`;
}

export const useConsents = (client) =>
  useOptionalCall(client, "node.consent.list", ["node.changed"]);

/** Warns a user with no node of their own, whose messages go to others' nodes without asking. */
export function ForeignNodeNotice({ client }) {
  const nodes = useConsents(client).data?.unasked ?? [];
  if (nodes.length === 0) return null;
  const named = nodes.slice(0, MAX_NAMED).map((node) => `${nameOf(node)} (${node.userId})`);
  if (nodes.length > MAX_NAMED) named.push(t("consent.more", { n: nodes.length - MAX_NAMED }));
  return html`<${Notice}>${t("consent.unasked", { nodes: named.join(", ") })}<//>`;
}
