// The signed-in layout: sidebar, chat, side panels and control pages.
import { Chat } from "../chat/chat.js";
import { useOptionalCall } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { go, route } from "../lib/route.js";
import { useStore } from "../lib/store.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { IconButton } from "../ui/icon.js";
import { Activities } from "./activities.js";
import { Approvals } from "./approvals.js";
import { Control, pagesFor } from "./control.js";
import { Panel, titleOf } from "./panel.js";
import { Sidebar } from "./sidebar.js";

const APPROVAL_EVENTS = ["exec.approval.requested", "exec.approval.resolved"];

function SidePanel({ panel, shown, onShow, ...props }) {
  const visible = shown.name === panel.name;
  const title = titleOf(panel, props.lang);
  const hide = () => onShow((now) => (now.name === panel.name ? {} : now));
  return html`
    <aside class="beside" aria-label=${title} hidden=${!visible}>
      <header class="bar">
        <h2 class="grow clipped">${title}</h2>
        <${IconButton} icon="close" label=${t("close")} onClick=${hide} />
      </header>
      <div class="beside-body">
        <${Panel}
          ...${props}
          panel=${panel}
          visible=${visible}
          params=${(visible && shown.params) || {}}
          show=${() => onShow((now) => (now.name === panel.name ? now : { name: panel.name }))}
          hide=${hide}
        />
      </div>
    </aside>`;
}

export function Shell({ client, lang, theme }) {
  const currentRoute = useStore(route);
  const [isMenuOpen, setMenuOpen] = useState(false);
  const [shown, setShown] = useState({});
  const [fullKeys, setFullKeys] = useState({});
  const offered = useOptionalCall(client, "web.panels");
  const agents = useOptionalCall(client, "agents.list", ["health", "focus"]).data?.agents;
  const nodes = useOptionalCall(client, "node.list", ["node.changed"]).data?.nodes;
  const approvals = useOptionalCall(client, "exec.approval.list", APPROVAL_EVENTS).data ?? [];
  useEffect(() => setMenuOpen(false), [currentRoute]);

  const isChat = currentRoute.section === "chat";
  const chatKey = useRef("main");
  if (isChat) chatKey.current = currentRoute.name || "main";
  const sessionKey = fullKeys[chatKey.current] ?? chatKey.current;
  const agentId = agents && /^agent:([^:]+):/.exec(sessionKey)?.[1];

  const panels = offered.data?.panels ?? [];
  const sidePanels = panels.filter(({ place }) => place === "beside-chat");
  const pages = pagesFor(client, panels);
  const open = (name, params = {}) => {
    if (!sidePanels.some((panel) => panel.name === name)) return go("control", name, params);
    setShown({ name, params });
    return isChat || go("chat", sessionKey);
  };
  const common = { client, lang, theme, sessionKey, agentId, open };

  const menu = html`
    <${IconButton}
      icon="menu"
      class="quiet menu-button"
      label=${t("menu")}
      aria-expanded=${isMenuOpen}
      onClick=${() => setMenuOpen(true)}
    />`;
  const toggles = sidePanels.map(({ name, ...panel }) => {
    const isShown = shown.name === name;
    const toggle = () => setShown(isShown ? {} : { name });
    return html`
      <button class="quiet" aria-pressed=${isShown} onClick=${toggle}>${titleOf(panel, lang)}</button>`;
  });
  const approvalPrompts = html`
    <${Approvals} client=${client} approvals=${approvals} nodes=${nodes} sessionKey=${isChat && sessionKey} />`;

  return html`
    <div class="shell">
      <${Sidebar} ...${common} currentRoute=${currentRoute} pages=${pages} isOpen=${isMenuOpen} onClose=${() => setMenuOpen(false)} />
      <main inert=${isMenuOpen}>
        <div role="status">
          ${client.state.phase !== "ready" && html`<p class="offline loading">${t("connectionLost")}</p>`}
          <${Activities} client=${client} />
        </div>
        <div class="split" hidden=${!isChat}>
          <${Chat}
            ...${common}
            key=${chatKey.current}
            name=${chatKey.current}
            isVisible=${isChat}
            agents=${agents}
            nodes=${nodes}
            hasWhy=${panels.some(({ name }) => name === "why")}
            onFullKey=${(name, key) => setFullKeys({ [name]: key })}
            menu=${menu}
            toggles=${toggles}
            approvalPrompts=${isChat && approvalPrompts}
          />
          ${sidePanels.map(
            (panel) => html`
              <${SidePanel} key=${panel.name} ...${common} panel=${panel} shown=${shown} onShow=${setShown} />`,
          )}
        </div>
        ${
          !isChat &&
          offered.data &&
          html`<${Control} ...${common} currentRoute=${currentRoute} pages=${pages} menu=${menu} approvalPrompts=${approvalPrompts} />`
        }
      </main>
    </div>`;
}
