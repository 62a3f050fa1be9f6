// What was sent from this tab and is not in the history yet. It outlasts a reload and a lost socket.
import { coalesced } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { forTab } from "../lib/saved.js";
import { Store } from "../lib/store.js";
import { toAttachments } from "./files.js";

const MAX_LETTERS = 200;
const DAY_MS = 86_400_000;
const outboxes = new WeakMap();

/**
 * A letter's `state` is `unsent`, `accepted` or `failed`. Its id is its idempotency key and so its
 * run's id: sending it again runs nothing twice.
 */
class Outbox extends Store {
  #client;
  #files = new Map();

  constructor(client) {
    const isLive = ({ state, timestamp }) =>
      state !== "accepted" || Date.now() - timestamp < DAY_MS;
    super({
      letters: (forTab.get("letters") ?? []).filter(isLive),
      routings: forTab.get("routings") ?? [],
    });
    this.#client = client;
    this.subscribe(({ letters, routings }) => {
      forTab.set("letters", letters);
      forTab.set("routings", routings);
    });
    client.on("refresh", this.#flush);
    // They end with the tab, and the page has promised to send them.
    addEventListener("beforeunload", (event) => {
      const isOwed = this.state.letters.some(({ state }) => state === "unsent");
      if (isOwed && !client.isLeaving) event.preventDefault();
    });
    this.#flush();
  }

  add(letter, files) {
    const id = crypto.randomUUID();
    const named = files.map(({ name, size }) => ({ name, size }));
    const added = { ...letter, id, files: named, state: "unsent", timestamp: Date.now() };
    this.#files.set(id, files);
    this.set({ letters: [...this.state.letters, added].slice(-MAX_LETTERS) });
    this.#flush();
  }

  /** Send one that failed again, to this node. */
  redirect(id, targetNodeId) {
    this.#update(id, { targetNodeId, state: "unsent", failure: null });
    this.#flush();
  }

  /** Forget a letter, and return the files that it was to take along. */
  remove(id) {
    const files = this.#files.get(id) ?? [];
    this.#files.delete(id);
    this.set({ letters: this.state.letters.filter((letter) => letter.id !== id) });
    return files;
  }

  #update(id, change) {
    const changed = (letter) => (letter.id === id ? { ...letter, ...change } : letter);
    this.set({ letters: this.state.letters.map(changed) });
  }

  // One at a time, so that they arrive in the order in which they were written.
  #flush = coalesced(async () => {
    for (const letter of this.state.letters.filter(({ state }) => state === "unsent")) {
      try {
        await this.#send(letter);
      } catch (error) {
        if (error.code === "DISCONNECTED") return;
        const failure = { ...error.details, message: error.message };
        this.#update(letter.id, { state: "failed", failure });
      }
    }
  });

  async #send({ id, sessionKey, text, targetNodeId, files }) {
    if (files.length > 0 && !this.#files.has(id)) throw new Error(t("files.lost"));
    const { routing, status } = await this.#client.call("chat.send", {
      idempotencyKey: id,
      sessionKey,
      message: text,
      targetNodeId,
      attachments: await toAttachments(this.#client, this.#files.get(id) ?? []),
    });
    this.#files.delete(id);
    this.#update(id, { state: "accepted" });
    if (routing && routing.tier !== "sticky") {
      this.set({ routings: [...this.state.routings, { id, ...routing }].slice(-MAX_LETTERS) });
    }
    if (status !== "started") this.#client.emit("resent");
  }
}

export function outboxOf(client) {
  if (!outboxes.has(client)) outboxes.set(client, new Outbox(client));
  return outboxes.get(client);
}
