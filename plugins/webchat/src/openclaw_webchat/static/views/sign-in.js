import { t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { Command } from "../ui/copy.js";
import { Notice } from "../ui/notice.js";
import { Settings } from "./settings.js";

function signInError({ error, credentialKind }) {
  const code = error.details?.code ?? "";
  if (code === "CONTROL_UI_ORIGIN_NOT_ALLOWED") return t("refused.origin", { at: location.origin });
  if (error.retryAfterMs) return t("refused.wait", { n: Math.ceil(error.retryAfterMs / 1000) });
  if (!credentialKind)
    return code.endsWith("_MISSING") || code === "AUTH_REQUIRED" ? null : error.message;
  return code.startsWith("AUTH_") ? t(`refused.${credentialKind}`) : error.message;
}

function Form({ client }) {
  const why = signInError(client.state);
  const submit = (event) => {
    event.preventDefault();
    client.signInWithSecret(new FormData(event.target).get("secret").trim());
  };
  return html`
    <h1>${t("signIn.title")}</h1>
    ${why && html`<${Notice} kind="error">${why}<//>`}
    <p>${t("signIn.link")}</p>
    <${Command} text="claw dashboard" />
    <form class="stack" onSubmit=${submit}>
      <label for="secret">${t("signIn.secret")}</label>
      <input id="secret" name="secret" type="password" autocomplete="current-password" required />
      <button class="primary">${t("signIn")}</button>
    </form>`;
}

function Waiting({ client }) {
  return html`
    <h1>${t("waiting.title")}</h1>
    <p>${t("waiting.how")}</p>
    <${Command} text="claw devices approve ${client.state.error.details.requestId}" />
    <p class="row muted" role="status"><span class="pulse" />${t("waiting.then")}</p>`;
}

function Insecure() {
  const port = location.port || 80;
  return html`
    <h1>${t("insecure.title")}</h1>
    <p>${t("insecure.why")}</p>
    <p>${t("insecure.tunnel", { url: `http://localhost:${port}` })}</p>
    <${Command} text="ssh -N -L ${port}:127.0.0.1:${port} ${location.hostname}" />
    <p>${t("insecure.tls")}</p>
    <${Command} text="claw config set gateway.tls.enabled true" />`;
}

function Unsupported({ client }) {
  return html`
    <h1>${t("unsupported.title")}</h1>
    <p>${t("unsupported.why")}</p>
    <pre>${String(client.state.error)}</pre>`;
}

function Offline() {
  return html`
    <h1>${t("offline.title")}</h1>
    <p>${t("offline.how")}</p>
    <${Command} text="claw up" />
    <p class="row muted" role="status"><span class="pulse" />${t("reconnecting")}</p>`;
}

const STEPS = {
  "signed-out": Form,
  waiting: Waiting,
  insecure: Insecure,
  unsupported: Unsupported,
  offline: Offline,
};

export function SignIn({ client, lang, theme }) {
  const Step = STEPS[client.state.phase];
  if (!Step) return html`<p class="entrance muted loading" role="status">${t("connecting")}</p>`;
  return html`
    <main class="entrance">
      <div class="card stack">
        <img src="web/icon.svg" alt="" width="44" height="44" />
        <${Step} client=${client} />
      </div>
      <div class="row"><${Settings} lang=${lang} theme=${theme} /></div>
    </main>`;
}
