// Messages sent from this tab that are not in the history yet. They survive reloads and reconnects.
import { coalesced } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { tabStorage } from "../lib/storage.js";
import { Store } from "../lib/store.js";
import { toAttachments } from "./files.js";

const STORAGE_KEY = "letters";
const MAX_PENDING = 200;
const DAY_MS = 86_400_000;
const queues = new WeakMap();

/**
 * A message's `state` is `unsent`, `accepted` or `failed`. Its id is its idempotency key and so its
 * run's id: sending it again runs nothing twice.
 */
class SendQueue extends Store {
  #client;
  #files = new Map();

  constructor(client) {
    const isLive = ({ state, timestamp }) =>
      state !== "accepted" || Date.now() - timestamp < DAY_MS;
    super({
      outgoing: (tabStorage.get(STORAGE_KEY) ?? []).filter(isLive),
      routings: tabStorage.get("routings") ?? [],
    });
    this.#client = client;
    this.subscribe(({ outgoing, routings }) => {
      tabStorage.set(STORAGE_KEY, outgoing);
      tabStorage.set("routings", routings);
    });
    client.on("refresh", this.#flush);
    // Unsent messages are lost with the tab, so closing it asks first.
    addEventListener("beforeunload", (event) => {
      const hasUnsent = this.state.outgoing.some(({ state }) => state === "unsent");
      if (hasUnsent && !client.isLeaving) event.preventDefault();
    });
    this.#flush();
  }

  add(pending, files) {
    const id = crypto.randomUUID();
    const named = files.map(({ name, size }) => ({ name, size }));
    const added = { ...pending, id, files: named, state: "unsent", timestamp: Date.now() };
    this.#files.set(id, files);
    this.set({ outgoing: [...this.state.outgoing, added].slice(-MAX_PENDING) });
    this.#flush();
  }

  /** Resend a failed message to this node. */
  redirect(id, targetNodeId) {
    this.#update(id, { targetNodeId, state: "unsent", failure: null });
    this.#flush();
  }

  /** Remove a message, and return its files. */
  remove(id) {
    const files = this.#files.get(id) ?? [];
    this.#files.delete(id);
    this.set({
      outgoing: this.state.outgoing.filter((pending) => pending.id !== id),
    });
    return files;
  }

  #update(id, change) {
    const changed = (pending) => (pending.id === id ? { ...pending, ...change } : pending);
    this.set({ outgoing: this.state.outgoing.map(changed) });
  }

  // One at a time, so that they arrive in the order in which they were written.
  #flush = coalesced(async () => {
    for (const pending of this.state.outgoing.filter(({ state }) => state === "unsent")) {
      try {
        await this.#send(pending);
      } catch (error) {
        if (error.code === "DISCONNECTED") return;
        const failure = { ...error.details, message: error.message };
        this.#update(pending.id, { state: "failed", failure });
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
      this.set({ routings: [...this.state.routings, { id, ...routing }].slice(-MAX_PENDING) });
    }
    if (status !== "started") this.#client.emit("resent");
  }
}

export function sendQueueOf(client) {
  if (!queues.has(client)) queues.set(client, new SendQueue(client));
  return queues.get(client);
}
