// The agent, model and node of a conversation. Each shows only where there is a choice.
import { useOptionalCall } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { go, newKey } from "../lib/route.js";
import { useStore } from "../lib/store.js";
import { nodeLabel, nodeName } from "../lib/text.js";
import { html } from "../lib/view.js";
import { Icon, IconButton } from "../ui/icon.js";
import { Draft } from "./draft.js";

export const agentNodes = (nodes = []) =>
  nodes.filter(({ caps, connected }) => connected && caps.includes("agent"));

function Picker({ label, value, options, onPick }) {
  const [, shown] = options.find(([each]) => each === value) ?? [];
  // The real list lies unseen over the text, which is then as wide as the choice and no wider.
  return html`
    <span class="picker" title=${label}>
      <span class="clipped" aria-hidden="true">${shown}</span><${Icon} name="chevron" />
      <select aria-label=${label} value=${value} onChange=${({ target }) => onPick(target.value)}>
        ${options.map(([each, name, long]) => html`<option value=${each}>${long ?? name}</option>`)}
      </select>
    </span>`;
}

function AgentPicker({ agents, agent, draft }) {
  // A conversation is one agent's, so choosing another begins a new one.
  const pick = (id) => {
    const key = newKey(id);
    new Draft(key).set({ text: draft.state.text });
    draft.set({ text: "" });
    go("chat", key);
  };
  const options = agents.map(({ id, name }) => [id, name || id]);
  return html`<${Picker} label=${t("agent")} value=${agent.id} options=${options} onPick=${pick} />`;
}

function ModelPicker({ client, agent, session, patch }) {
  const { data } = useOptionalCall(client, "models.list");
  const chosen = session?.modelOverride ?? "";
  const refs = new Set((data?.models ?? []).map(({ provider, id }) => `${provider}/${id}`));
  if (chosen) refs.add(chosen);
  if (refs.size === 0) return null;
  const short = (ref) => ref.slice(ref.indexOf("/") + 1);
  const usual = agent.model.primary ?? t("model.none");
  const options = [
    ["", short(usual), t("model.default", { model: usual })],
    ...[...refs].map((ref) => [ref, short(ref), ref]),
  ];
  const pick = (ref) => patch({ model: ref || null });
  return html`<${Picker} label=${t("model")} value=${chosen} options=${options} onPick=${pick} />`;
}

function NodePicker({ client, nodes, hasOwnAgent, draft }) {
  const { node } = draft.state;
  const ids = [
    ...(hasOwnAgent ? ["gateway"] : []),
    ...agentNodes(nodes).map(({ nodeId }) => nodeId),
  ];
  const named = ids.map((id) => [id, nodeLabel(client, nodes, id)]);
  const options = [["", t("node.automatic")], ...named];
  if (node && !ids.includes(node))
    options.push([node, `${nodeName(nodes, node)} · ${t("offline")}`]);
  const pick = (id) => draft.set({ node: id });
  return html`<${Picker} label=${t("node")} value=${node} options=${options} onPick=${pick} />`;
}

export function Pickers({ client, agents, agent, nodes, session, draft, patch }) {
  const { node } = useStore(draft);
  const isHere = agent && (node ? node === "gateway" : !session?.targetNodeId);
  const showsReasoning = session?.reasoningLevel === "on";
  return html`
    ${isHere && agents.length > 1 && html`<${AgentPicker} agents=${agents} agent=${agent} draft=${draft} />`}
    ${isHere && html`<${ModelPicker} client=${client} agent=${agent} session=${session} patch=${patch} />`}
    ${
      (node || agentNodes(nodes).length > 0) &&
      html`<${NodePicker} client=${client} nodes=${nodes} hasOwnAgent=${Boolean(agents)} draft=${draft} />`
    }
    ${
      (isHere || session) &&
      html`
        <${IconButton}
          icon="thought"
          label=${t("reasoning.live")}
          aria-pressed=${showsReasoning}
          onClick=${() => patch({ reasoningLevel: showsReasoning ? "off" : "on" })}
        />`
    }`;
}
