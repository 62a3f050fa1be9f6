// One WebSocket to the gateway: its frames, from the challenge to the close.

const HANDSHAKE_MS = 15_000;

export class CallError extends Error {
  constructor({ message, code, details = {}, retryAfterMs }) {
    super(message);
    Object.assign(this, { code, details, retryAfterMs });
  }
}

export const disconnected = () =>
  new CallError({ code: "DISCONNECTED", message: "not connected to the gateway" });

export class GatewaySocket {
  #socket;
  #calls = new Map();
  #count = 0;
  #seq = null;
  #watchdog;
  #challenge = Promise.withResolvers();
  #closed = Promise.withResolvers();
  #onEvent;
  /** How long the gateway may be silent. A sleeping laptop's socket dies without a close. */
  silenceLimitMs = HANDSHAKE_MS;
  challenge = this.#challenge.promise;
  closed = this.#closed.promise;

  constructor(onEvent) {
    // Always the address that served this page. Nothing in a link can change it.
    const url = new URL(".", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    this.#onEvent = onEvent;
    this.#socket = new WebSocket(url);
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = () => this.close();
    this.resetWatchdog();
  }

  resetWatchdog() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.close(), this.silenceLimitMs);
  }

  call(method, params) {
    if (this.#socket.readyState !== WebSocket.OPEN) return Promise.reject(disconnected());
    const id = String(++this.#count);
    this.#socket.send(JSON.stringify({ type: "req", id, method, params }));
    return new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject }));
  }

  close() {
    clearTimeout(this.#watchdog);
    this.#socket.onmessage = null;
    this.#socket.close();
    for (const call of this.#calls.values()) call.reject(disconnected());
    this.#calls.clear();
    this.#challenge.reject(disconnected());
    this.#closed.resolve();
  }

  #receive(frame) {
    this.resetWatchdog();
    if (frame.type === "res") {
      const call = this.#calls.get(frame.id);
      this.#calls.delete(frame.id);
      if (frame.ok) call?.resolve(frame.payload);
      else call?.reject(new CallError(frame.error));
    } else if (frame.event === "connect.challenge") {
      this.#challenge.resolve(frame.payload);
    } else {
      const hasGap = frame.seq && this.#seq && frame.seq !== this.#seq + 1;
      this.#seq = frame.seq ?? this.#seq;
      this.#onEvent(frame.event, frame.payload);
      if (hasGap) this.#onEvent("refresh");
    }
  }
}
