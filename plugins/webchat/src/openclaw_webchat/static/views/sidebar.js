import { t } from "../lib/i18n.js";
import { address, go, newKey } from "../lib/route.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { Confirm } from "../ui/dialog.js";
import { Icon, IconButton } from "../ui/icon.js";
import { pageAt } from "./control.js";
import { Conversations } from "./conversations.js";
import { titleOf } from "./panel.js";
import { Settings } from "./settings.js";

function Pages({ pages, currentRoute, lang }) {
  const current = pageAt(pages, currentRoute);
  return html`
    <ul class="links grow">
      ${pages.map(
        (page) => html`
          <li key=${page.name}>
            <a href=${address("control", page.name)} aria-current=${page === current ? "page" : null}>
              <${Icon} name=${page.icon} />
              <span class="clipped">${titleOf(page, lang)}</span>
            </a>
          </li>`,
      )}
    </ul>`;
}

/** A column on a desktop, and a drawer on a phone. */
export function Sidebar({ client, lang, theme, sessionKey, agentId, ...menu }) {
  const { currentRoute, pages, isOpen, onClose } = menu;
  const [isLeaving, setLeaving] = useState(false);
  const nav = useRef();
  useEffect(() => {
    if (!isOpen) return undefined;
    const opener = document.querySelector(".menu-button:not([hidden] *)");
    const width = matchMedia("(width < 800px)");
    nav.current.focus();
    width.onchange = onClose;
    return () => {
      width.onchange = null;
      opener?.focus();
    };
  }, [isOpen]);
  const { userId, orgId } = client.hello.auth;
  const chat = html`
    <button class="new-chat" onClick=${() => go("chat", newKey(agentId))}>
      <${Icon} name="plus" />${t("newChat")}
    </button>
    <${Conversations} client=${client} sessionKey=${sessionKey} />
    ${
      pages.length > 0 &&
      html`<div class="links"><a href=${address("control")}><${Icon} name="control" />${t("control")}</a></div>`
    }`;
  const control = html`
    <div class="links">
      <a href=${address("chat", sessionKey)}><${Icon} name="back" />${t("backToChat")}</a>
    </div>
    <${Pages} pages=${pages} currentRoute=${currentRoute} lang=${lang} />`;
  return html`
    <div class="scrim" hidden=${!isOpen} onClick=${onClose} />
    <nav
      class="sidebar ${isOpen ? "open" : ""}"
      ref=${nav}
      tabindex="-1"
      onKeyDown=${({ key }) => key === "Escape" && onClose()}
      onClick=${({ target }) => target.closest("a") && onClose()}
    >
      <div class="brand">
        <img src="web/icon.svg" alt="" width="26" height="26" />
        <strong>OpenClaw</strong>
        ${userId !== "owner" && html`<span class="badge clipped" title=${orgId}>${userId}</span>`}
        <span class="grow" />
        <${IconButton} icon="close" class="quiet close-menu" label=${t("close")} onClick=${onClose} />
      </div>
      ${currentRoute.section === "chat" ? chat : control}
      <div class="row sidebar-foot">
        <${Settings} lang=${lang} theme=${theme} />
        <span class="grow" />
        <${IconButton} icon="signOut" label=${t("signOut")} onClick=${() => setLeaving(true)} />
      </div>
    </nav>
    ${
      isLeaving &&
      html`
        <${Confirm} title=${t("signOut")} onConfirm=${() => client.signOut()} onClose=${() => setLeaving(false)}>
          <p>${t("signOut.effect")}</p>
        <//>`
    }`;
}
