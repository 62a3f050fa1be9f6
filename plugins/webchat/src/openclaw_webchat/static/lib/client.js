// Signing in to the gateway, and staying connected to it.
import { forgetDevice, loadDevice, saveCredential, savedCredential } from "./device.js";
import { disconnected, GatewaySocket } from "./socket.js";
import { tabStorage } from "./storage.js";
import { Store } from "./store.js";

const SCOPES = ["admin", "read", "write", "approvals", "pairing"].map((name) => `operator.${name}`);
const APPROVAL_POLL_MS = 2000;
const LONGEST_PAUSE_MS = 10_000;
const JWT = /^eyJ[\w-]*\.[\w-]+\.[\w-]+$/;

function deviceName() {
  const first = (names) => names.find((name) => navigator.userAgent.includes(name));
  const browser = first(["Firefox", "Edg", "Chrome", "Safari"])?.replace("Edg", "Edge");
  const system = first(["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"]);
  return [browser ?? "Browser", system].filter(Boolean).join(", ");
}

/**
 * `phase` is `connecting`, `ready`, `offline`, `waiting` (for approval), `signed-out`, `insecure` or
 * `unsupported`. `hello` is there from signing in until signing out, also while offline.
 */
export class Client extends Store {
  #listeners = new Map();
  #socket = null;
  #pendingAuth = null; // A code, a secret or an account's token, none of which is ever saved.
  #attempt = 0;
  #failures = 0;
  #timer;
  #otherTabs = new BroadcastChannel("openclaw-signed-out");
  /** The user has signed out or changed, and the page is about to reload. */
  isLeaving = false;

  constructor() {
    super({ phase: "connecting" });
    const reconnectNow = () => this.state.phase === "offline" && this.connect();
    addEventListener("online", reconnectNow);
    document.addEventListener("visibilitychange", reconnectNow);
    addEventListener("focus", () => this.emit("focus"));
    this.#otherTabs.onmessage = () => this.#resetPage();
  }

  get hello() {
    return this.state.hello;
  }

  can = (method) => this.hello?.features.methods.includes(method) ?? false;

  call = (method, params = {}) =>
    this.state.phase === "ready"
      ? this.#socket.call(method, params)
      : Promise.reject(disconnected());

  on = (event, listener) => {
    if (!this.#listeners.has(event)) this.#listeners.set(event, new Set());
    this.#listeners.get(event).add(listener);
    return () => this.#listeners.get(event).delete(listener);
  };

  signInWithCode(code) {
    this.#pendingAuth = { bootstrapToken: code };
    return this.connect();
  }

  signInWithSecret(text) {
    this.#pendingAuth = JWT.test(text) ? { jwt: text } : { token: text, password: text };
    return this.connect();
  }

  async signOut() {
    const { id } = await loadDevice();
    this.#attempt++;
    await forgetDevice();
    this.#otherTabs.postMessage(null);
    if (this.can("device.pair.remove")) {
      // The gateway may hang up before it answers, and the key is gone either way.
      await this.call("device.pair.remove", { deviceId: id }).catch(() => {});
    }
    this.#resetPage();
  }

  #resetPage() {
    this.isLeaving = true;
    sessionStorage.clear();
    history.replaceState(null, "", location.pathname);
    location.reload();
  }

  async connect() {
    const attempt = ++this.#attempt;
    clearTimeout(this.#timer);
    this.#socket?.close();
    if (!isSecureContext) return this.set({ phase: "insecure" });
    let device;
    let saved;
    try {
      [device, saved] = await Promise.all([loadDevice(), savedCredential()]);
    } catch (error) {
      return this.set({ phase: "unsupported", error });
    }
    if (attempt !== this.#attempt) return;
    const auth = this.#pendingAuth ?? saved ?? {};
    try {
      this.#socket = new GatewaySocket((event, payload) => this.emit(event, payload));
      await this.#handshake(this.#socket, device, auth);
      await this.#socket.closed;
      throw disconnected();
    } catch (error) {
      if (attempt === this.#attempt) this.#handleFailure(error, auth, saved);
    }
  }

  async #handshake(socket, device, auth) {
    const challenge = await socket.challenge;
    const displayName = deviceName();
    const params = {
      minProtocol: 4,
      maxProtocol: 4,
      client: { id: "webchat-ui", mode: "webchat", platform: "web", version: "1", displayName },
      role: "operator",
      scopes: SCOPES,
      caps: ["tool-events"],
      locale: navigator.language,
      auth,
    };
    const hello = await socket.call("connect", {
      ...params,
      device: await device.signChallenge(params, challenge),
    });
    socket.silenceLimitMs = hello.policy.tickIntervalMs * 2.5;
    socket.resetWatchdog();
    await saveCredential({ deviceToken: hello.auth.deviceToken });
    this.#pendingAuth = null;
    this.#failures = 0;
    const before = this.hello;
    const { userId } = hello.auth;
    if ((tabStorage.get("user") ?? userId) !== userId) {
      // Somebody else must neither see nor send what the last one left in this tab.
      this.#resetPage();
      return;
    }
    tabStorage.set("user", userId);
    this.set({ phase: "ready", hello, deviceId: device.id, error: null });
    // Without waiting: it is ahead of every other call, and fails only with the connection.
    if (this.can("sessions.subscribe")) this.call("sessions.subscribe").catch(() => {});
    if (before) this.emit("refresh");
  }

  #handleFailure(error, auth, saved) {
    this.#socket?.close();
    const retry = (ms) => {
      this.#timer = setTimeout(() => this.connect(), ms);
    };
    if (error.details?.requestId) {
      this.set({ phase: "waiting", error, hello: null });
      retry(APPROVAL_POLL_MS);
    } else if (error.code === "DISCONNECTED" || error.code === "UNAVAILABLE") {
      this.set({ phase: "offline" });
      retry(Math.min(LONGEST_PAUSE_MS, 250 * 2 ** this.#failures++) * (0.75 + Math.random() / 2));
    } else if (auth.bootstrapToken && saved) {
      this.#pendingAuth = null; // An old link, in a browser that has no need of one.
      this.connect();
    } else {
      this.#pendingAuth = null;
      const credentialKind = Object.keys(auth).find((name) => auth[name]);
      this.set({ phase: "signed-out", error, credentialKind, hello: null });
    }
  }

  /** Besides the gateway's events there are the page's own: `refresh`, `resent` and `focus`. */
  emit(event, payload) {
    for (const listener of [...(this.#listeners.get(event) ?? [])]) {
      try {
        listener(payload);
      } catch (error) {
        reportError(error); // One panel's fault must not keep the event from the others.
      }
    }
  }
}
