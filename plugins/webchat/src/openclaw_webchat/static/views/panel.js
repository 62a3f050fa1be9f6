// Loads a plugin's panel, and contains its errors.
import { t } from "../lib/i18n.js";
import { html, useEffect, useErrorBoundary, useState } from "../lib/view.js";
import { Loaded, Notice } from "../ui/notice.js";

export const titleOf = (panel, lang) => panel.title[lang] ?? panel.title.en ?? panel.name;

function addStyle(href) {
  if ([...document.styleSheets].some((sheet) => sheet.href === href)) return undefined;
  return new Promise((onload) => {
    const link = { rel: "stylesheet", href, onload, onerror: onload };
    document.head.append(Object.assign(document.createElement("link"), link));
  });
}

async function load({ name, hasStyle, module }) {
  const inFolder = (file) => new URL(`../panels/${name}/${file}`, import.meta.url).href;
  const style = hasStyle && addStyle(inFolder("panel.css"));
  const [{ default: View }] = await Promise.all([import(module ?? inFolder("panel.js")), style]);
  return { View };
}

export function Panel({ panel, ...props }) {
  const [loaded, setLoaded] = useState({});
  const [crash] = useErrorBoundary((error) => console.error(error));
  useEffect(() => {
    load(panel).then(
      (data) => setLoaded({ data }),
      (error) => setLoaded({ error }),
    );
  }, []);
  const error = crash ?? loaded.error;
  if (error) {
    return html`<${Notice} kind="error">${t("panelFailed", { error: String(error) })}<//>`;
  }
  return html`<${Loaded} of=${loaded}>${({ View }) => html`<${View} ...${props} />`}<//>`;
}
