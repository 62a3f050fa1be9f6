import { t } from "../lib/i18n.js";
import { size, textOf } from "../lib/text.js";
import { html, useEffect, useMemo } from "../lib/view.js";
import { CopyButton } from "../ui/copy.js";
import { Icon } from "../ui/icon.js";
import { Markdown } from "../ui/markdown.js";
import { Notice } from "../ui/notice.js";
import { Time } from "../ui/time.js";
import { Collapsible, ToolCall } from "./tool-call.js";

// Never SVG: opened in a tab of its own, its scripts would run as this page.
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;
const SAVED_FILE = /^\[(?:An attached|The picture's) file is saved at .*\/\d+-(.+)\]$/;
const SCALED = /^\[The picture was scaled from [\dx]+ to [\dx]+\.\]$/;

function Thumbnail({ file }) {
  const url = useMemo(() => URL.createObjectURL(file), [file]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return html`<img src=${url} alt="" />`;
}

export function FileChip({ file, children }) {
  return html`
    <span class="chip">
      ${PICTURE.test(file.type) ? html`<${Thumbnail} file=${file} />` : html`<${Icon} name="file" />`}
      <bdi class="clipped">${file.name}</bdi>
      ${file.size >= 0 && html`<span class="muted">${size(file.size)}</span>`}
      ${children}
    </span>`;
}

export function UserMessage({ text, files, children }) {
  return html`
    <article class="question" aria-label=${t("you")}>
      ${files.length > 0 && html`<div class="row">${files.map((file) => html`<${FileChip} file=${file} />`)}</div>`}
      ${text && html`<p class="bubble plain" dir="auto">${text}</p>`}
      ${children}
    </article>`;
}

export function StoredUserMessage({ message: { content }, children }) {
  const areNamed = content.some(({ text }) => text?.startsWith("[The picture's file"));
  const asFile = ({ type, text, bytes }) => {
    if (type === "image") return !areNamed && { name: t("image"), size: bytes };
    return SAVED_FILE.test(text) && { name: SAVED_FILE.exec(text)[1] };
  };
  const text = textOf(content.filter((block) => !asFile(block) && !SCALED.test(block.text)));
  return html`<${UserMessage} text=${text} files=${content.map(asFile).filter(Boolean)}>${children}<//>`;
}

function Reasoning({ runId, text, isStreaming }) {
  const summary = html`
    <${Icon} name="thought" />
    <span>${t("reasoning")}</span>
    ${isStreaming && html`<span class="grow clipped">${text.slice(-200).split("\n").at(-1)}</span>`}`;
  const details = () => html`<${Markdown} text=${text} isStreaming=${isStreaming} />`;
  return html`<${Collapsible} id=${runId} class="reasoning" summary=${summary}>${details}<//>`;
}

function Actions({ message, text, onWhy }) {
  return html`
    <footer class="row actions muted small">
      ${text && html`<${CopyButton} text=${text} />`}
      ${onWhy && html`<button class="quiet" onClick=${onWhy}>${t("why")}</button>`}
      <span class="details">${message.model && `${message.model} · `}<${Time} at=${message.timestamp} /></span>
    </footer>`;
}

/** One message from the model. `resultOf` finds a tool call's result. */
export function AssistantMessage({ runId, message, resultOf, isLive, isStreaming, onWhy }) {
  const { content, errorMessage, stopReason } = message;
  const [text, thoughts] = [textOf(content), textOf(content, "thinking")];
  const calls = content.filter(({ type }) => type === "toolCall");
  const isLast = calls.length === 0 && !isStreaming;
  return html`
    <article class="reply" aria-label=${t("assistant")} aria-busy=${isStreaming}>
      ${thoughts && html`<${Reasoning} runId=${runId} text=${thoughts} isStreaming=${isStreaming && !text} />`}
      ${text && html`<${Markdown} text=${text} isStreaming=${isStreaming} />`}
      ${calls.map((call) => html`<${ToolCall} key=${call.id} runId=${runId} call=${call} result=${resultOf(call.id)} isLive=${isLive} />`)}
      ${stopReason === "aborted" && html`<p class="muted small">${t("stopped")}</p>`}
      ${errorMessage && stopReason !== "aborted" && html`<${Notice} kind="warning">${errorMessage}<//>`}
      ${isLast && html`<${Actions} message=${message} text=${text} onWhy=${onWhy} />`}
    </article>`;
}
