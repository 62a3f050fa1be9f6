// The part of a conversation that is not in its history yet: runs under way, and messages on theirs.
import { t } from "../lib/i18n.js";
import { textOf } from "../lib/text.js";
import { html } from "../lib/view.js";
import { Notice } from "../ui/notice.js";
import { Consent } from "./consent.js";
import { isStored, runOf } from "./conversation.js";
import { Routed } from "./history.js";
import { Question, Reply } from "./message.js";
import { outboxOf } from "./outbox.js";
import { draftOf } from "./run.js";

const EXPLAINED = ["NO_NODE_AVAILABLE", "NOT_CONNECTED"];

function Refusal({ client, letter: { id, failure } }) {
  if (failure.code === "NODE_NEEDS_CONSENT") {
    const send = (nodeId) => outboxOf(client).redirect(id, nodeId);
    return html`<${Consent} client=${client} node=${failure} onSend=${send} />`;
  }
  const known = EXPLAINED.includes(failure.code) && t(`failure.${failure.code}`);
  const text = failure.hasOwnNode ? t("failure.ownOffline") : known || failure.message;
  return html`<${Notice} kind="error">${text}<//>`;
}

function Letter({ client, letter, routing, nodes, isWaiting, isOnline, onEdit }) {
  const { state, failure } = letter;
  const status = state === "unsent" ? (isOnline ? "sending" : "unsent") : isWaiting && "queued";
  return html`
    <${Question} ...${letter}>
      <${Routed} routing=${routing} nodes=${nodes} />
      ${state !== "failed" && status && html`<p class="muted small loading">${t(`letter.${status}`)}</p>`}
      ${
        failure &&
        html`
          <${Refusal} client=${client} letter=${letter} />
          <button onClick=${() => onEdit(letter)}>${t("letter.edit")}</button>`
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
    ${steps.map((step) => html`<${Reply} key=${step.content.at(-1).id} runId=${run.id} message=${step} resultOf=${resultOf} isLive />`)}
    ${draft.content.length > 0 && !isDraftStored && html`<${Reply} runId=${run.id} message=${draft} isStreaming />`}
    <${Working} progress=${run.progress} />`;
}

export function Live({ runs, letters, messages, routings, ...props }) {
  const ahead = letters.filter((letter) => !isStored(letter, messages));
  const draw = (letter, isWaiting) =>
    letter &&
    html`
      <${Letter}
        key=${letter.id}
        ...${props}
        letter=${letter}
        routing=${routings.find(({ id }) => id === letter.id)}
        isWaiting=${isWaiting}
      />`;
  const waiting = ahead.filter((letter) => !runs.some(({ id }) => id === letter.id));
  const isStarting = runs.length === 0 && letters.some(({ state }) => state === "accepted");
  return html`
    <div>
      ${runs.flatMap((run) => [
        draw(ahead.find(({ id }) => id === run.id)),
        html`<${Run} key="run ${run.id}" run=${run} messages=${messages} />`,
      ])}
      ${waiting.map((letter) => draw(letter, runs.length > 0))}
      ${isStarting && html`<${Working} />`}
    </div>`;
}
