import { t } from "../lib/i18n.js";
import { go } from "../lib/route.js";
import { nodeLabel } from "../lib/text.js";
import { html, useEffect, useState } from "../lib/view.js";
import { Confirm } from "../ui/dialog.js";
import { IconButton } from "../ui/icon.js";
import { isMain, nameOf } from "../views/conversations.js";

export function Header({ client, sessionKey: key, session, nodes, isVisible, menu, toggles }) {
  const [asking, setAsking] = useState(null);
  const title = nameOf(session ?? { key });
  useEffect(() => {
    if (isVisible) document.title = `${title} · OpenClaw`;
  }, [title, isVisible]);

  const rename = ({ label }) => client.call("sessions.patch", { key, label: label.trim() || null });
  const remove = async () => {
    await client.call("sessions.delete", { key });
    go("chat");
  };
  const close = () => setAsking(null);
  const button = (name, icon) =>
    html`<${IconButton} icon=${icon} label=${t(name)} onClick=${() => setAsking(name)} />`;
  const node = session?.targetNodeId && nodeLabel(client, nodes, session.targetNodeId);

  return html`
    <header class="bar">
      ${menu}
      <div class="grow heading">
        <h1 class="clipped" dir="auto">${title}</h1>
        ${node && html`<p class="muted clipped">${t("onNode", { node })}</p>`}
      </div>
      ${toggles}
      ${session && button("rename", "edit")}
      ${session && !isMain(key) && button("delete", "trash")}
    </header>
    ${
      asking === "rename" &&
      html`
        <${Confirm} title=${t("rename")} action=${t("save")} onConfirm=${rename} onClose=${close}>
          <input name="label" aria-label=${t("name")} maxlength="200" defaultValue=${title} />
        <//>`
    }
    ${
      asking === "delete" &&
      html`
        <${Confirm} title=${t("delete")} onConfirm=${remove} onClose=${close}>
          <p class="plain">${t("delete.effect", { title })}</p>
        <//>`
    }`;
}
