// One conversation's state: its stored history, and the live runs that are not in it yet.
import { coalesced } from "../lib/hooks.js";
import { Store } from "../lib/store.js";
import { textOf } from "../lib/text.js";
import { applyEvent, newRun } from "./run.js";

const PAGE = 60;
const TAIL = 8;
const MAX_TRANSIENTS = 30;

export const seqOf = (message) => message?.__openclaw?.seq ?? 0;
export const runOf = (message) => message.__openclaw?.runId;

/** Whether the history has this message. One that steered a run is stored under that run's id. */
export const isStored = (pending, messages) =>
  messages.some(
    (message) =>
      message.role === "user" &&
      (runOf(message) === pending.id ||
        (seqOf(message) > pending.after && message.content[0]?.text === pending.text)),
  );

/** `transients` are exchanges that are never stored, such as `/status` and its answer. */
export class Conversation extends Store {
  #client;
  #sendQueue;
  #name;
  #endings = new Map();

  constructor(client, sendQueue, name) {
    super({ key: name, messages: null, hasMore: false, runs: [], transients: [], error: null });
    this.#client = client;
    this.#sendQueue = sendQueue;
    this.#name = name;
  }

  /** Subscribe to its events. Returns an unsubscribe function. */
  follow() {
    const ours = (listener) => (event) => event.sessionKey === this.state.key && listener(event);
    const stops = [
      this.#client.on("agent", ours(this.#onAgentEvent)),
      this.#client.on("chat", this.#onChatEvent),
      this.#client.on("sessions.changed", ours(this.#onSessionChanged)),
      this.#client.on("refresh", this.catchUp),
      this.#client.on("resent", this.catchUp),
    ];
    this.catchUp();
    return () => {
      for (const stop of stops) stop();
    };
  }

  get outgoing() {
    const names = [this.#name, this.state.key];
    return this.#sendQueue.state.outgoing.filter(({ sessionKey }) => names.includes(sessionKey));
  }

  send(text, files, targetNodeId) {
    const after = seqOf(this.state.messages?.at(-1));
    this.#sendQueue.add({ sessionKey: this.state.key, text, targetNodeId, after }, files);
  }

  stop() {
    return this.#client.call("chat.abort", { sessionKey: this.state.key });
  }

  /** Reload after events may have been missed, including how our pending messages ended. */
  catchUp = async () => {
    await this.#sync();
    const accepted = this.outgoing.filter(({ state }) => state === "accepted");
    for (const { id: runId } of accepted) {
      const asking = this.#client.call("agent.wait", { runId, timeoutMs: 0 });
      const { status, error } = await asking.catch(() => ({ status: "timeout" }));
      if (status === "timeout") continue;
      this.#end(error === "aborted" ? { runId, state: error } : { runId, errorMessage: error });
    }
  };

  loadEarlier = coalesced(async () => {
    const { key, messages, sessionId, hasMore } = this.state;
    if (!hasMore) return;
    const before = seqOf(messages[0]);
    const page = await this.#history({ sessionKey: key, before });
    if (!page || page.sessionId !== sessionId || seqOf(this.state.messages[0]) !== before) return;
    this.set({ messages: [...page.messages, ...this.state.messages], hasMore: page.hasMore });
  });

  async #history(params) {
    try {
      return await this.#client.call("chat.history", { limit: PAGE, ...params });
    } catch (error) {
      if (error.code !== "DISCONNECTED") this.set({ error });
      return null;
    }
  }

  #onAgentEvent = (event) => {
    const { runs } = this.state;
    const known = runs.find(({ id }) => id === event.runId);
    const run = applyEvent(known ?? newRun(event.runId), event);
    this.set({ runs: known ? runs.map((each) => (each === known ? run : each)) : [...runs, run] });
    // The history then has somebody else's question, or a message that steered the run.
    const isResumed = known?.steps.length > 0 && known.assistant.text === known.assistant.before;
    const isFirstWord = event.stream === "assistant" && (isResumed || !known?.assistant.text);
    if (!known || isFirstWord || event.data.phase === "result") this.#sync();
  };

  #onChatEvent = (event) => {
    if (event.state === "delta") return;
    if (event.sessionKey === this.state.key) this.#end(event);
    else if (!this.state.messages) this.#sync(); // It may be ours: the full key is not known yet.
  };

  #onSessionChanged = ({ reason }) => ["reset", "delete"].includes(reason) && this.#sync();

  #end(ending) {
    if (!this.#endings.has(ending.runId)) this.#endings.set(ending.runId, ending);
    this.#sync();
  }

  #sync = coalesced(async () => {
    const endings = [...this.#endings.values()];
    const page = await this.#latest();
    // With no history to be had, as when its node has gone, the end of a run must still show.
    const change = page ? this.#merged(page) : { messages: this.state.messages };
    const transients = endings.flatMap((ending) =>
      this.#transientOf(ending, change.messages ?? []),
    );
    for (const { runId } of endings) this.#endings.delete(runId);
    const isOver = ({ id }) => endings.some(({ runId }) => runId === id);
    this.set({
      ...change,
      runs: (change.runs ?? this.state.runs).filter((run) => !isOver(run)),
      transients: [...(change.transients ?? this.state.transients), ...transients].slice(
        -MAX_TRANSIENTS,
      ),
    });
    for (const pending of this.outgoing.filter(isOver)) this.#sendQueue.remove(pending.id);
  });

  /** The last few messages are enough, if they reach back to those that we have. */
  async #latest() {
    const sessionKey = this.#name;
    if (this.state.messages?.length > 0) {
      const tail = await this.#history({ sessionKey, limit: TAIL });
      if (!tail?.hasMore || this.#overlaps(tail)) return tail;
    }
    return this.#history({ sessionKey });
  }

  #overlaps({ sessionId, messages }) {
    const newest = this.state.messages?.at(-1);
    return newest && sessionId === this.state.sessionId && seqOf(messages[0]) <= seqOf(newest);
  }

  #merged(page) {
    const { sessionKey: key, sessionId, messages: latest, hasMore, inFlight } = page;
    const known = this.state.messages ?? [];
    const overlaps = this.#overlaps(page);
    const isSame = sessionId === this.state.sessionId;
    const added = latest.filter((message) => seqOf(message) > seqOf(known.at(-1)));
    const knownRun = (id) => this.state.runs.find((run) => run.id === id) ?? newRun(id);
    const ending = this.state.runs.filter(({ id }) => this.#endings.has(id));
    const running = inFlight.map(({ runId, ...now }) => ({
      ...knownRun(runId),
      progress: null,
      ...now,
    }));
    return {
      key,
      sessionId,
      error: null,
      messages: overlaps ? (added.length > 0 ? [...known, ...added] : known) : latest,
      hasMore: overlaps ? this.state.hasMore : hasMore,
      runs: [...ending, ...running],
      transients: isSame || !this.state.sessionId ? this.state.transients : [],
    };
  }

  #transientOf({ runId: id, mergedInto, message, errorMessage, state }, messages) {
    if (mergedInto) return [];
    const stored = messages.filter((each) => runOf(each) === id);
    const reply = stored.findLast(({ role }) => role === "assistant");
    const [said, kept] = [textOf(message?.content), textOf(reply?.content)];
    // What follows the model's own words is the gateway's, such as a trace.
    const end = said.lastIndexOf(kept);
    const text = !reply ? said : kept && end >= 0 ? said.slice(end + kept.length).trim() : "";
    const error = !reply?.errorMessage && errorMessage;
    const isStopped = state === "aborted" && reply?.stopReason !== "aborted";
    if (!(text || error || isStopped)) return [];
    const pending = this.outgoing.find((each) => each.id === id && !isStored(each, messages));
    const after = seqOf(stored.at(-1) ?? messages.at(-1));
    return [{ id, after, pending, text, errorMessage: error, isStopped }];
  }
}
