import { t } from "../lib/i18n.js";
import { textOf } from "../lib/text.js";
import { html, useState } from "../lib/view.js";
import { Icon } from "../ui/icon.js";

// So that one stays open when the history takes over from the live run.
const expanded = new Set();

/** Its contents are made only once it is open. */
export function Collapsible({ id, summary, children, class: kind }) {
  const [isOpen, setOpen] = useState(expanded.has(id));
  const toggle = ({ target: { open } }) => {
    if (id) expanded[open ? "add" : "delete"](id);
    setOpen(open);
  };
  return html`
    <details class="fold ${kind}" open=${isOpen} onToggle=${toggle}>
      <summary>${summary}<${Icon} name="chevron" /></summary>
      ${isOpen && html`<div class="stack tight">${children()}</div>`}
    </details>`;
}

function Outcome({ result, isLive }) {
  if (result?.isError) return html`<span class="badge error">${t("tool.failed")}</span>`;
  if (result) return html`<${Icon} name="check" label=${t("tool.done")} />`;
  return isLive && html`<span class="pulse" role="img" aria-label=${t("working")} />`;
}

export function ToolCall({ runId, call, result, isLive }) {
  const gist = Object.values(call.arguments ?? {}).find((value) => typeof value === "string");
  const summary = html`
    <${Icon} name="tool" />
    <strong class="clipped">${call.name}</strong>
    <code class="grow clipped">${gist?.slice(0, 200)}</code>
    <${Outcome} result=${result} isLive=${isLive} />`;
  const hasImage = result?.content.some(({ type }) => type === "image");
  const details = () => html`
    <span class="muted small">${t("tool.arguments")}</span>
    <pre tabindex="0">${JSON.stringify(call.arguments, null, 2)}</pre>
    ${
      result &&
      html`
        <span class="muted small">${t("tool.result")}</span>
        <pre tabindex="0">${textOf(result.content) || t(hasImage ? "image" : "tool.nothing")}</pre>`
    }`;
  return html`<${Collapsible} id="${runId} ${call.id}" class="tool" summary=${summary}>${details}<//>`;
}
