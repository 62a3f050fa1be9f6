// The page of pending and paired devices and channel senders.
import { useAction, useCall, usePolled } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { escapeInvisible } from "../lib/text.js";
import { html, useState } from "../lib/view.js";
import { Confirm } from "../ui/dialog.js";
import { Failure, Loaded } from "../ui/notice.js";
import { Time } from "../ui/time.js";

const EVENTS = ["device.pair.requested", "device.pair.resolved", "presence"];

function Entry({ name, facts, at, badge, children }) {
  return html`
    <section class="card row" aria-label=${name}>
      <div class="grow entry">
        <p><strong>${escapeInvisible(name)}</strong> ${badge && html`<span class="badge ok">${badge}</span>`}</p>
        <p class="muted small">${escapeInvisible(facts.filter(Boolean).join(" · "))} · <${Time} at=${at} /></p>
      </div>
      <div class="row">${children}</div>
    </section>`;
}

const deviceEntry = (device) => ({
  key: device.requestId ?? device.deviceId,
  name: device.displayName || device.clientId,
  facts: [
    device.deviceId.slice(0, 12),
    device.platform,
    device.remoteIp,
    device.userId !== "owner" && device.userId,
    device.roles.join(", "),
    device.requestId && device.scopes.join(", "),
  ],
  at: device.ts ?? device.approvedAtMs,
});

const senderEntry = (sender) => ({
  key: `${sender.channel} ${sender.accountId} ${sender.senderId}`,
  name: sender.name || sender.senderId,
  facts: [`${sender.channel}:${sender.senderId}`, sender.code],
  at: sender.at,
  badge: sender.isOwner && t("owner"),
});

export default function Devices({ client }) {
  const devices = useCall(client, "device.pair.list", {}, EVENTS);
  const senders = usePolled(client, "channels.pairing.list");
  const { run, isBusy, error } = useAction();
  const [removal, setRemoval] = useState(null);
  const change = async (method, params) => {
    await client.call(method, params);
    await Promise.all([devices.reload(), senders.reload()]);
  };
  const button = (label, kind, ...call) => {
    // By the second click of a double click, the next in line has moved under the pointer.
    const onClick = ({ detail }) => detail > 1 || run(() => change(...call));
    return html`<button class=${kind} disabled=${isBusy} onClick=${onClick}>${t(label)}</button>`;
  };
  const remover = (name, ...call) => html`
    <button class="danger" onClick=${() => setRemoval({ name, call })}>${t("remove")}</button>`;
  const revoking = ({ channel, accountId, senderId }) => [
    "channels.pairing.revoke",
    { channel, accountId, senderId },
  ];

  const waitingDevice = ({ requestId, ...device }) => html`
    <${Entry} ...${deviceEntry({ requestId, ...device })}>
      ${button("approve", "primary", "device.pair.approve", { requestId })}
      ${button("reject", "danger", "device.pair.reject", { requestId })}
    <//>`;
  const waitingSender = (sender) => {
    const asked = { channel: sender.channel, code: sender.code };
    return html`
      <${Entry} ...${senderEntry(sender)}>
        ${button("approve.guest", "primary", "channels.pairing.approve", asked)}
        ${button("approve.owner", "", "channels.pairing.approve", { ...asked, owner: true })}
        ${button("reject", "danger", ...revoking(sender))}
      <//>`;
  };
  const pairedDevice = (device) => {
    const [entry, { deviceId }] = [deviceEntry(device), device];
    const isThis = deviceId === client.state.deviceId;
    return html`
      <${Entry} ...${entry} badge=${isThis && t("devices.this")}>
        ${!isThis && remover(entry.name, "device.pair.remove", { deviceId })}
      <//>`;
  };
  const pairedSender = (sender) => html`
    <${Entry} ...${senderEntry(sender)}>${remover(senderEntry(sender).name, ...revoking(sender))}<//>`;

  const all = senders.data?.pairings ?? [];
  const [asking, known] = [all.filter(({ code }) => code), all.filter(({ code }) => !code)];
  const draw = ({ pending, paired }) => html`
    <h2>${t("devices.waiting")}</h2>
    ${pending.map(waitingDevice)}
    ${asking.map(waitingSender)}
    ${asking.length > 0 && html`<p class="muted small">${t("approve.difference")}</p>`}
    ${pending.length + asking.length === 0 && html`<p class="card muted">${t("devices.nobody")}</p>`}
    <h2>${t("devices.paired")}</h2>
    ${paired.map(pairedDevice)}
    ${known.length > 0 && html`<h2>${t("devices.senders")}</h2>`}
    ${known.map(pairedSender)}`;
  return html`
    <${Failure} error=${error ?? senders.error} />
    <${Loaded} of=${devices}>${draw}<//>
    ${
      removal &&
      html`
        <${Confirm} title=${t("remove")} onConfirm=${() => change(...removal.call)} onClose=${() => setRemoval(null)}>
          <p class="plain">${t("remove.effect", removal)}</p>
        <//>`
    }`;
}
