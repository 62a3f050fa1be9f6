import { useAction, useInterval } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { address } from "../lib/route.js";
import { escapeInvisible, nodeName } from "../lib/text.js";
import { html, useState } from "../lib/view.js";
import { Icon } from "../ui/icon.js";
import { Failure } from "../ui/notice.js";

const BUTTON_CLASSES = { "allow-once": "primary", deny: "danger" };

function Countdown({ until }) {
  const [now, setNow] = useState(Date.now());
  useInterval(() => setNow(Date.now()), 1000);
  const seconds = Math.max(0, Math.round((until - now) / 1000));
  const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  return html`<span class="muted small" role="timer">${t("approval.left", { time })}</span>`;
}

function Approval({ client, approval: { id, request, expiresAtMs }, nodes, sessionKey }) {
  const { run, isBusy, error } = useAction();
  const decide = (decision) => (event) => {
    // By the second click of a double click, the next question has moved under the pointer.
    if (event.detail > 1) return;
    // The button is about to go, and whoever pressed it by keyboard would lose their place.
    if (event.detail === 0) document.querySelector(".composer textarea").focus();
    run(() => client.call("exec.approval.resolve", { id, decision }));
  };
  const facts = [
    request.toolName,
    request.nodeId && t("onNode", { node: nodeName(nodes, request.nodeId) }),
    request.cwd,
    request.requestedBy !== client.hello.auth.userId && request.requestedBy,
  ];
  const isElsewhere = request.sessionKey && request.sessionKey !== sessionKey;
  return html`
    <section class="card stack approval" aria-label=${t("approval")}>
      <div class="row">
        <${Icon} name="shield" />
        <strong class="grow" role="alert">${t("approval")}</strong>
        <${Countdown} until=${expiresAtMs} />
      </div>
      <pre dir="ltr">${escapeInvisible(request.command)}</pre>
      <div class="muted small plain">
        <p>${escapeInvisible(facts.filter(Boolean).join(" · "))}</p>
        <p>${escapeInvisible(request.reason ?? "")}</p>
        ${isElsewhere && html`<a href=${address("chat", request.sessionKey)}>${t("approval.from")}</a>`}
      </div>
      <${Failure} error=${error} />
      <div class="row">
        ${request.allowedDecisions.map(
          (decision) => html`
            <button class=${BUTTON_CLASSES[decision]} disabled=${isBusy} onClick=${decide(decision)}>
              ${t(`approval.${decision}`)}
            </button>`,
        )}
      </div>
    </section>`;
}

/** Every pending approval, from any conversation, since one that is not answered is denied. */
export function Approvals({ approvals, ...props }) {
  if (approvals.length === 0) return null;
  return html`
    <div class="stack approvals">
      ${approvals.map((each) => html`<${Approval} key=${each.id} approval=${each} ...${props} />`)}
    </div>`;
}
