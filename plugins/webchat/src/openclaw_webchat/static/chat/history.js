// A conversation's stored messages. A streaming reply never re-renders them.
import { t } from "../lib/i18n.js";
import { nodeName } from "../lib/text.js";
import { Component, html, useLayoutEffect, useRef } from "../lib/view.js";
import { Icon } from "../ui/icon.js";
import { runOf, seqOf } from "./conversation.js";
import { AssistantMessage, StoredUserMessage, UserMessage } from "./message.js";

const GROUP_SIZE = 40;

/** Re-renders its child only when one of `on` has changed. */
export class Memo extends Component {
  shouldComponentUpdate({ on }) {
    return on.length !== this.props.on.length || on.some((each, i) => each !== this.props.on[i]);
  }

  render({ children }) {
    return children();
  }
}

export function RoutingNote({ routing, nodes }) {
  const isLocal = routing?.tier === "gateway";
  if (!routing || (isLocal && !nodes?.length)) return null;
  const { nodeId, tier, confidence, reason } = routing;
  const percent = tier === "llm" && confidence ? ` (${Math.round(confidence * 100)}%)` : "";
  const how = t(`tier.${tier}`) === `tier.${tier}` ? tier : t(`tier.${tier}`);
  return html`
    <p class="routing muted small">
      <${Icon} name=${isLocal ? "local" : "sent"} />
      <span>
        <strong><bdi>${nodeName(nodes, nodeId)}</bdi></strong> · ${how}${percent}
        ${reason && !["manual", "gateway", "recent"].includes(tier) && html` · <bdi>${reason}</bdi>`}
      </span>
    </p>`;
}

function TransientReply({ transient: { pending, text, errorMessage, isStopped }, onWhy }) {
  const stopReason = isStopped && "aborted";
  const message = { content: [{ type: "text", text }], errorMessage, stopReason };
  return html`
    ${pending && html`<${UserMessage} ...${pending} />`}
    <${AssistantMessage} message=${message} onWhy=${onWhy} />`;
}

/** Messages that the browser, after one layout, skips while they are out of sight. */
function MessageGroup({ size, children }) {
  const element = useRef();
  useLayoutEffect(() => {
    const { classList } = element.current;
    classList.remove("resting");
    let frame = requestAnimationFrame(() => {
      frame = requestAnimationFrame(() => classList.add("resting"));
    });
    return () => cancelAnimationFrame(frame);
  }, [size]);
  return html`<div class="stretch" ref=${element}>${children}</div>`;
}

export function History({ messages, transients, live, routings, nodes, lang, why }) {
  const results = new Map();
  // Some models give every run's first call the same id.
  for (const each of messages) results.set(`${runOf(each)} ${each.toolCallId}`, each);
  const onWhy = (runId) => why && runId && (() => why(runId));

  const drawn = (message, index) => {
    const runId = runOf(message);
    if (message.role === "user") {
      const isFirst = index === 0 || runOf(messages[index - 1]) !== runId;
      const routing = isFirst && routings.find(({ id }) => id === runId);
      const draw = () => html`
        <${StoredUserMessage} message=${message}><${RoutingNote} routing=${routing} nodes=${nodes} /><//>`;
      return [draw, routing, routing && nodes];
    }
    const isLive = live.includes(runId);
    const resultOf = (id) => results.get(`${runId} ${id}`);
    const draw = () => html`
      <${AssistantMessage} runId=${runId} message=${message} resultOf=${resultOf} isLive=${isLive} onWhy=${onWhy(runId)} />`;
    return [draw, isLive, Boolean(why), ...message.content.map(({ id }) => id && resultOf(id))];
  };

  const rows = messages.flatMap((message, index) => {
    if (message.role === "toolResult") return [];
    const [draw, ...on] = drawn(message, index);
    const seq = seqOf(message);
    return [[seq, html`<${Memo} key=${seq} on=${[message, lang, ...on]}>${draw}<//>`]];
  });
  for (const transient of transients) {
    const row = html`<${TransientReply} key=${transient.id} transient=${transient} onWhy=${onWhy(transient.id)} />`;
    rows.push([transient.after + 0.5, row]);
  }
  rows.sort(([a], [b]) => a - b);
  const groups = [...Map.groupBy(rows, ([seq]) => Math.floor(seq / GROUP_SIZE))];
  return groups.map(
    ([key, rows]) =>
      html`<${MessageGroup} key=${key} size=${rows.length}>${rows.map(([, row]) => row)}<//>`,
  );
}
