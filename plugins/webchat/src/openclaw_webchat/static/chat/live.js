// What is not in a conversation's history yet: running replies and pending messages.
import { t } from "../lib/i18n.js";
import { textOf } from "../lib/text.js";
import { html } from "../lib/view.js";
import { Notice } from "../ui/notice.js";
import { Consent } from "./consent.js";
import { isStored, runOf } from "./conversation.js";
import { RoutingNote } from "./history.js";
import { AssistantMessage, UserMessage } from "./message.js";
import { draftOf } from "./run.js";
import { sendQueueOf } from "./send-queue.js";

const EXPLAINED = ["NO_NODE_AVAILABLE", "NOT_CONNECTED"];

function SendFailure({ client, pending: { id, failure } }) {
  if (failure.code === "NODE_NEEDS_CONSENT") {
    const send = (nodeId) => sendQueueOf(client).redirect(id, nodeId);
    return html`<${Consent} client=${client} node=${failure} onSend=${send} />`;
  }
  const known = EXPLAINED.includes(failure.code) && t(`failure.${failure.code}`);
  const text = failure.hasOwnNode ? t("failure.ownOffline") : known || failure.message;
  return html`<${Notice} kind="error">${text}<//>`;
}

function PendingMessage({ client, pending, routing, nodes, isWaiting, isOnline, onEdit }) {
  const { state, failure } = pending;
  const status = state === "unsent" ? (isOnline ? "sending" : "unsent") : isWaiting && "queued";
  return html`
    <${UserMessage} ...${pending}>
      <${RoutingNote} routing=${routing} nodes=${nodes} />
      ${state !== "failed" && status && html`<p class="muted small loading">${t(`pending.${status}`)}</p>`}
      ${
        failure &&
        html`
          <${SendFailure} client=${client} pending=${pending} />
          <button onClick=${() => onEdit(pending)}>${t("pending.edit")}</button>`
      }
    <//>`;
}

function activity({ stream, data } = {}) {
  if (stream === "compaction" && data.phase === "start") return t("progress.compaction");
  if (stream === "approval" && data.phase === "waiting") return t("progress.waiting", data);
  if (stream === "approval" && data.phase === "requested") return t("progress.approval");
  return t("working");
}

function Working({ progress }) {
  return html`
    <p class="row working muted" role="status">
      <span class="pulse" /><span class="grow">${activity(progress ?? undefined)}</span>
    </p>`;
}

function Run({ run, messages }) {
  const stored = messages.filter((each) => runOf(each) === run.id && each.role === "assistant");
  const storedCalls = new Set(stored.flatMap(({ content }) => content.map(({ id }) => id)));
  const steps = run.steps.filter(({ content }) => !storedCalls.has(content.at(-1).id));
  const draft = draftOf(run);
  const last = stored.at(-1)?.content;
  const isSame = (type) => textOf(last, type).trim() === textOf(draft.content, type);
  const isDraftStored = last && isSame("text") && (textOf(last) || isSame("thinking"));
  const resultOf = (id) => run.results[id];
  return html`
    ${steps.map((step) => html`<${AssistantMessage} key=${step.content.at(-1).id} runId=${run.id} message=${step} resultOf=${resultOf} isLive />`)}
    ${draft.content.length > 0 && !isDraftStored && html`<${AssistantMessage} runId=${run.id} message=${draft} isStreaming />`}
    <${Working} progress=${run.progress} />`;
}

export function Live({ runs, outgoing, messages, routings, ...props }) {
  const ahead = outgoing.filter((pending) => !isStored(pending, messages));
  const draw = (pending, isWaiting) =>
    pending &&
    html`
      <${PendingMessage}
        key=${pending.id}
        ...${props}
        pending=${pending}
        routing=${routings.find(({ id }) => id === pending.id)}
        isWaiting=${isWaiting}
      />`;
  const waiting = ahead.filter((pending) => !runs.some(({ id }) => id === pending.id));
  const isStarting = runs.length === 0 && outgoing.some(({ state }) => state === "accepted");
  return html`
    <div>
      ${runs.flatMap((run) => [
        draw(ahead.find(({ id }) => id === run.id)),
        html`<${Run} key="run ${run.id}" run=${run} messages=${messages} />`,
      ])}
      ${waiting.map((pending) => draw(pending, runs.length > 0))}
      ${isStarting && html`<${Working} />`}
    </div>`;
}
