import { useAction, usePolled } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { html, useEffect, useState } from "../lib/view.js";
import { Failure, Loaded } from "../ui/notice.js";
import { Time } from "../ui/time.js";
import { encode } from "../vendor/qr.js";

const TONES = { connected: "ok", "needs-login": "warning", down: "warning", failed: "error" };

function Qr({ text }) {
  const { data, size } = encode(text, { border: 4 });
  const squares = data.flatMap((row, y) =>
    row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")),
  );
  return html`
    <svg class="qr" viewBox="0 0 ${size} ${size}" role="img" aria-label=${t("channel.qr")} shape-rendering="crispEdges">
      <path d=${squares.join("")} />
    </svg>`;
}

/** Shows each code as the service renews it, until the account is linked or the codes run out. */
function Linking({ client, which, onEnd }) {
  const [login, setLogin] = useState({});
  useEffect(() => {
    let isShown = true;
    const follow = async () => {
      for (let wait = false, hadCode = false; isShown; wait = true) {
        const now = await client.call("channels.login", { ...which, wait });
        const hasCode = Boolean(now.qr || now.code);
        if (!["needs-login", "starting"].includes(now.state) || (hadCode && !hasCode)) return;
        hadCode = hasCode;
        setLogin(now);
      }
    };
    follow().then(() => isShown && onEnd(), onEnd);
    return () => {
      isShown = false;
    };
  }, []);
  if (login.qr) return html`<${Qr} text=${login.qr} />`;
  return login.code ? html`<pre>${login.code}</pre>` : html`<p class="muted">${t("loading")}</p>`;
}

function Account({ client, account, label, reload }) {
  const { channel, accountId, state } = account;
  const which = { channel, accountId };
  const { run, isBusy, error } = useAction();
  const [linking, setLinking] = useState({});
  const restart = () => run(() => client.call("channels.restart", which).then(reload));
  const onEnd = (failure) => {
    setLinking({ failure });
    reload();
  };
  const name = accountId === "default" ? label : `${label} · ${accountId}`;
  const time = (key) =>
    account[key] && html`<span>${t(`channel.${key}`)} <${Time} at=${account[key]} /></span>`;
  const count = (key) =>
    account[key] > 0 &&
    html`<span class="badge warning">${t(`channel.${key}`, { n: account[key] })}</span>`;
  const detail = account.detail || (state !== "connected" && account.lastError);
  return html`
    <section class="card stack" aria-label=${name}>
      <div class="row">
        <h2>${name}</h2>
        <span class="badge ${TONES[state] ?? ""}" role="status">${t(`channel.${state}`)}</span>
        <span class="grow" />
        ${
          state === "needs-login" &&
          !linking.isOn &&
          html`<button class="primary" onClick=${() => setLinking({ isOn: true })}>${t("channel.link")}</button>`
        }
        ${state !== "disabled" && html`<button disabled=${isBusy} onClick=${restart}>${t("channel.restart")}</button>`}
      </div>
      ${detail && html`<p class="plain">${detail}</p>`}
      ${linking.isOn && html`<${Linking} client=${client} which=${which} onEnd=${onEnd} />`}
      <${Failure} error=${error ?? linking.failure} />
      <div class="row muted small facts">
        ${["lastInboundAt", "lastOutboundAt"].map(time)}
        ${["waiting", "undelivered", "reconnectAttempts"].map(count)}
      </div>
    </section>`;
}

export default function Channels({ client }) {
  const status = usePolled(client, "channels.status");
  const draw = ({ channelAccounts, channelLabels }) => {
    const accounts = Object.values(channelAccounts).flat();
    if (accounts.length === 0) return html`<p class="card muted">${t("channels.none")}</p>`;
    return accounts.map(
      (account) => html`
        <${Account}
          key="${account.channel} ${account.accountId}"
          client=${client}
          account=${account}
          label=${channelLabels[account.channel]}
          reload=${status.reload}
        />`,
    );
  };
  return html`<${Loaded} of=${status}>${draw}<//>`;
}
