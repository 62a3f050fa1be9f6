import { useAction, useCall, useEvent } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { useStore } from "../lib/store.js";
import { textOf } from "../lib/text.js";
import { html, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../lib/view.js";
import { AddNodeHelp } from "../ui/add-node.js";
import { Markdown } from "../ui/markdown.js";
import { Failure, Notice } from "../ui/notice.js";
import { Composer } from "./composer.js";
import { ForeignNodeNotice } from "./consent.js";
import { Conversation, seqOf } from "./conversation.js";
import { Draft } from "./draft.js";
import { useDrop } from "./drop.js";
import { Header } from "./header.js";
import { History, Memo } from "./history.js";
import { Live } from "./live.js";
import { agentNodes, Pickers } from "./pickers.js";
import { Scroller } from "./scroller.js";
import { sendQueueOf } from "./send-queue.js";

const NONE = [];

function AvailabilityWarning({ client, agent, nodes, session }) {
  const hasOwnAgent = Boolean(client.hello.snapshot.sessionDefaults);
  const isKnown = nodes || !client.can("node.list");
  const online = agentNodes(nodes).map(({ nodeId }) => nodeId);
  const notice = (text, more) => html`
    <${Notice} kind="warning"><div class="stack tight"><p>${text}</p>${more}</div><//>`;
  if (session?.targetNodeId) {
    return isKnown && !online.includes(session.targetNodeId) && notice(t("failure.NOT_CONNECTED"));
  }
  if (agent?.problem)
    return notice(
      t("noModel"),
      html`<div class="small"><${Markdown} text=${agent.problem} /></div>`,
    );
  if (hasOwnAgent || !isKnown || online.length > 0) return null;
  return notice(t("noNode"), html`<${AddNodeHelp} client=${client} />`);
}

function Welcome() {
  return html`
    <div class="welcome">
      <img src="web/icon.svg" alt="" width="52" height="52" />
      <h2>${t("welcome")}</h2>
      <p class="muted">${t("welcome.hint")}</p>
    </div>`;
}

/** A screen reader hears a reply once, when it is whole, and not with every word. */
function Announcer({ client, sessionKey }) {
  const [text, setText] = useState("");
  useEvent(client, "chat", (chat) => {
    if (chat.sessionKey !== sessionKey || chat.mergedInto) return;
    setText(chat.state === "delta" ? "" : (chat.errorMessage ?? textOf(chat.message?.content)));
  });
  return html`<p class="unseen" aria-live="polite">${text.slice(0, 5000)}</p>`;
}

export function Chat({ client, name, lang, agents, agentId, nodes, ...props }) {
  const { hasWhy, open, onFullKey, approvalPrompts } = props;
  const sendQueue = sendQueueOf(client);
  const conversation = useMemo(() => new Conversation(client, sendQueue, name), []);
  const draft = useMemo(() => new Draft(name), []);
  const { key, messages, hasMore, runs, transients, error } = useStore(conversation);
  const { routings } = useStore(sendQueue);
  useLayoutEffect(() => conversation.follow(), []);
  useLayoutEffect(() => draft.moveTo(key), [key]);
  useEffect(() => onFullKey(name, key), [key]);

  const session = useCall(client, "sessions.describe", { key: name }, ["sessions.changed"]).data
    ?.session;
  const agent = agents?.find(({ id }) => id === agentId);
  const action = useAction();
  const [sent, setSent] = useState(0);
  const [isDropping, dropHandlers] = useDrop((files) => draft.attach(files));
  const opener = useRef();
  opener.current = open;

  const { outgoing } = conversation;
  const isRunning = runs.length > 0 || outgoing.some(({ state }) => state === "accepted");
  const isEmpty = messages && [messages, runs, outgoing, transients].every(({ length }) => !length);
  const stored = messages ?? NONE;
  const live = runs.map(({ id }) => id);
  const why = hasWhy && ((runId) => opener.current("why", { runId }));
  const history = { messages: stored, transients, routings, nodes, lang };

  const send = (text, files, node) => {
    conversation.send(text, files, node || undefined);
    setSent(sent + 1);
  };
  const edit = ({ id, text }) => {
    draft.attach(sendQueue.remove(id));
    draft.set({ text: [text, draft.state.text].filter(Boolean).join("\n\n") });
  };
  const patch = (options) => action.run(() => client.call("sessions.patch", { key, ...options }));

  return html`
    <section class="pane chat" ...${dropHandlers}>
      <${Header} ...${props} client=${client} nodes=${nodes} sessionKey=${key} session=${session} />
      <${Scroller} first=${seqOf(stored[0])} jump=${sent} onNearTop=${conversation.loadEarlier}>
        ${hasMore && html`<button class="quiet earlier" onClick=${conversation.loadEarlier}>${t("earlier")}</button>`}
        ${isEmpty && html`<${Welcome} />`}
        <div>
          <${Memo} on=${[...Object.values(history), hasWhy, ...live]}>
            ${() => html`<${History} ...${history} live=${live} why=${why} />`}
          <//>
        </div>
        <${Live} ...${history} client=${client} runs=${runs} outgoing=${outgoing} isOnline=${client.state.phase === "ready"} onEdit=${edit} />
      <//>
      <div class="column stack dock">
        ${approvalPrompts}
        <${AvailabilityWarning} client=${client} agent=${agent} nodes=${nodes} session=${session} />
        ${!agents && !session?.targetNodeId && html`<${ForeignNodeNotice} client=${client} />`}
        <${Failure} error=${action.error ?? error} />
        <${Composer}
          client=${client}
          draft=${draft}
          isRunning=${isRunning}
          onSend=${send}
          onStop=${() => action.run(() => conversation.stop())}
        >
          <${Pickers} ...${{ client, agents, agent, nodes, session, draft, patch }} />
        <//>
      </div>
      ${isDropping && html`<p class="drop">${t("files.drop")}</p>`}
      <${Announcer} client=${client} sessionKey=${key} />
    </section>`;
}
