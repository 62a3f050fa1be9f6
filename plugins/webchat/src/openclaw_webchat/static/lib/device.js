// This browser's device key, which no script can read out, and the token that it signs in with.

function toPromise(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function withStore(action) {
  const opening = indexedDB.open("openclaw", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("keyring");
  const database = await toPromise(opening);
  try {
    return await toPromise(
      action(database.transaction("keyring", "readwrite").objectStore("keyring")),
    );
  } finally {
    database.close();
  }
}

export const savedCredential = () => withStore((store) => store.get("credential"));
export const saveCredential = (value) => withStore((store) => store.put(value, "credential"));
export const forgetDevice = () => withStore((store) => store.clear());

const bytes = (buffer) => [...new Uint8Array(buffer)];
const hex = (buffer) => bytes(buffer).map((byte) => byte.toString(16).padStart(2, "0"));
const base64url = (buffer) =>
  btoa(String.fromCharCode(...bytes(buffer)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");

export async function loadDevice() {
  // The lock keeps two new tabs from each making a key.
  const keys = await navigator.locks.request("openclaw-keys", async () => {
    const saved = await withStore((store) => store.get("keys"));
    if (saved) return saved;
    const made = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
    await withStore((store) => store.put(made, "keys"));
    return made;
  });
  const publicKey = await crypto.subtle.exportKey("raw", keys.publicKey);
  const id = hex(await crypto.subtle.digest("SHA-256", publicKey)).join("");
  return {
    id,
    async signChallenge({ client, role, scopes, auth }, { nonce, ts }) {
      const token = auth.token ?? auth.deviceToken ?? auth.bootstrapToken ?? "";
      // The challenge's time and not ours, so that a phone with a wrong clock still gets in.
      const fields = ["v3", id, client.id, client.mode, role, scopes.join(), ts, token, nonce];
      const text = new TextEncoder().encode([...fields, client.platform, ""].join("|"));
      const signature = base64url(await crypto.subtle.sign("Ed25519", keys.privateKey, text));
      return { id, publicKey: base64url(publicKey), signature, signedAt: ts, nonce };
    },
  };
}
