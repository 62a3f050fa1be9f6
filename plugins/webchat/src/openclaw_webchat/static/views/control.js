// The control pages. This package's own are loaded as any plugin's panel is.
import { t } from "../lib/i18n.js";
import { html, useEffect } from "../lib/view.js";
import { Notice } from "../ui/notice.js";
import { Panel, titleOf } from "./panel.js";

const BUILT_IN = [
  { name: "nodes", icon: "node", needs: "node.list" },
  { name: "devices", icon: "device", needs: "device.pair.list" },
  { name: "channels", icon: "channel", needs: "channels.status" },
  { name: "memory", icon: "memory", needs: "memory.search" },
  { name: "plugins", icon: "plugin", needs: "plugins.list" },
];

export function pagesFor(client, panels) {
  const added = panels.filter(({ place }) => place === "control");
  const own = BUILT_IN.filter(
    ({ name, needs }) => client.can(needs) && !added.some((panel) => panel.name === name),
  ).map(({ name, icon }) => ({
    name,
    icon,
    title: { en: t(`page.${name}`) },
    module: `../control/${name}.js`,
  }));
  return [...own, ...added];
}

export const pageAt = (pages, currentRoute) =>
  currentRoute.name ? pages.find(({ name }) => name === currentRoute.name) : pages[0];

export function Control({ currentRoute, pages, menu, approvalPrompts, ...props }) {
  const page = pageAt(pages, currentRoute);
  const title = page ? titleOf(page, props.lang) : t("control");
  useEffect(() => {
    document.title = `${title} · OpenClaw`;
  }, [title]);
  return html`
    <section class="pane">
      <header class="bar">${menu}<h1 class="grow clipped">${title}</h1></header>
      <div class="scroller" tabindex="-1">
        <div class="page stack">
          ${approvalPrompts}
          ${
            page
              ? html`<${Panel} key=${page.name} ...${props} panel=${page} params=${currentRoute.params} visible />`
              : html`<${Notice}>${t("noSuchPage")}<//>`
          }
        </div>
      </div>
    </section>`;
}
