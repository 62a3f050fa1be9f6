// The renderer's socket. The gateway holds the state; this keeps only unconfirmed input.
const LINK_ENDED = 4001;

export class CanvasConnection {
  state = null;
  status = "starting";
  feedback = null;
  #socket;
  #seq = 0;
  #failures = 0;
  #drafts = new Map();
  #actions = new Map();
  #pushes = [];
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    this.#connect();
  }

  valueOf(surface, node) {
    return this.#drafts.get(surface + node.key)?.value ?? node.value;
  }

  isActionPending(surface, node) {
    return this.#actions.has(surface + node.key);
  }

  setValue(surface, { key }, value) {
    this.#drafts.set(surface + key, { surface, key, value, seq: null });
    // While an answer is awaited, keystrokes gather into one message.
    if (!this.#isBusy()) this.#flush();
    this.#onChange();
  }

  /** An action is never queued while offline: by then the user may no longer mean it. */
  sendAction(surface, node) {
    if (this.status !== "open" || this.isActionPending(surface, node)) return;
    this.#flush();
    const seq = this.#send({ type: "press", surface, key: node.key, action: node.action });
    this.#actions.set(surface + node.key, { seq });
    this.feedback = null;
    this.#onChange();
  }

  push(jsonl) {
    this.#pushes.push(jsonl);
    this.#flush();
  }

  #isBusy() {
    return [...this.#drafts.values()].some(({ seq }) => seq);
  }

  #flush() {
    if (this.status !== "open") return;
    for (const jsonl of this.#pushes.splice(0)) this.#send({ type: "push", jsonl });
    for (const draft of this.#drafts.values()) {
      draft.seq ??= this.#send({ type: "enter", ...draft });
    }
  }

  #send(request) {
    this.#seq += 1;
    this.#socket.send(JSON.stringify({ ...request, seq: this.#seq }));
    return this.#seq;
  }

  #connect() {
    this.#socket = new WebSocket(new URL("live", import.meta.url).href.replace(/^http/, "ws"));
    this.#socket.onmessage = ({ data }) => {
      this.#onMessage(JSON.parse(data));
      this.#onChange();
    };
    this.#socket.onclose = ({ code }) => {
      if (code === LINK_ENDED) [this.status, this.state] = ["ended", null];
      else if (this.status !== "ended") this.status = "offline";
      for (const draft of this.#drafts.values()) draft.seq = null;
      this.#actions.clear();
      // An expired link works again if the chat page renews it.
      setTimeout(() => this.#connect(), Math.min(500 * 2 ** this.#failures++, 15_000));
      this.#onChange();
    };
  }

  #onMessage(message) {
    if (!message.surfaces) {
      this.feedback = message;
      setTimeout(() => this.#clearFeedback(message), message.error ? 10_000 : 2500);
      return;
    }
    [this.state, this.status, this.#failures] = [message, "open", 0];
    for (const waiting of [this.#drafts, this.#actions]) {
      for (const [key, { seq }] of waiting) if (seq && seq <= message.done) waiting.delete(key);
    }
    if (!this.#isBusy()) this.#flush();
  }

  #clearFeedback(feedback) {
    if (this.feedback === feedback) this.feedback = null;
    this.#onChange();
  }
}
