import { t } from "../lib/i18n.js";
import { useStore } from "../lib/store.js";
import { html, useLayoutEffect, useRef } from "../lib/view.js";
import { IconButton } from "../ui/icon.js";
import { Notice } from "../ui/notice.js";
import { useCompletion } from "./commands.js";
import { FileChip } from "./message.js";

const MAX_CHARACTERS = 2_000_000;
// A touch keyboard has no Shift+Enter, and would cover the page if the field took the focus.
const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;
// Safari ends the composition before the keydown, which then has only this code to show for it.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function Composer({ client, draft, isRunning, onSend, onStop, children }) {
  const { text, files, error } = useStore(draft);
  const field = useRef();
  const chooser = useRef();
  const completion = useCompletion(client, text, (name) => draft.set({ text: `/${name} ` }));
  const isEmpty = !text.trim() && files.length === 0;

  useLayoutEffect(() => {
    if (hasKeyboard()) field.current.focus();
  }, []);
  useLayoutEffect(() => {
    const { style, parentElement: frame } = field.current;
    // The frame keeps its height meanwhile, or the messages above would jump.
    frame.style.minHeight = `${frame.offsetHeight}px`;
    style.height = "auto";
    if (text) style.height = `${field.current.scrollHeight}px`;
    frame.style.minHeight = "";
  }, [text]);

  const send = () => {
    const now = draft.state;
    if (now.text.length > MAX_CHARACTERS) return draft.set({ error: t("tooLong") });
    if (now.text.trim() || now.files.length > 0) onSend(now.text.trim(), now.files, now.node);
    draft.set({ text: "", files: [], error: null });
    return field.current.focus();
  };
  const onKeyDown = (event) => {
    if (isComposing(event)) return;
    const isSending = event.ctrlKey || event.metaKey || (!event.shiftKey && hasKeyboard());
    if (completion.handleKey(event)) {
      event.preventDefault();
    } else if (event.key === "Enter" && isSending) {
      event.preventDefault();
      send();
    } else if (event.key === "Escape" && isRunning) {
      onStop();
    }
  };
  const onPaste = (event) => {
    const { files: pasted, types } = event.clipboardData;
    // Cells copied from a spreadsheet come with a picture of themselves. The text is what is meant.
    if (pasted.length === 0 || (types.includes("text/plain") && types.includes("text/html")))
      return;
    event.preventDefault();
    draft.attach(pasted);
  };
  const onChosen = ({ target }) => {
    draft.attach(target.files);
    target.value = "";
  };
  const chip = (file) => html`
    <${FileChip} file=${file}>
      <${IconButton} icon="close" label=${t("files.remove", file)} onClick=${() => draft.detach(file)} />
    <//>`;

  return html`
    ${error && html`<${Notice} kind="error">${error}<//>`}
    <div class="composer">
      ${completion.list}
      ${files.length > 0 && html`<div class="row files">${files.map(chip)}</div>`}
      <textarea
        ref=${field}
        rows="1"
        dir="auto"
        aria-label=${t("message")}
        placeholder=${t(isRunning ? "message.steer" : "message.hint")}
        value=${text}
        ...${completion.attributes}
        onInput=${({ target }) => draft.set({ text: target.value })}
        onKeyDown=${onKeyDown}
        onPaste=${onPaste}
      />
      <div class="tools">
        <input type="file" multiple hidden ref=${chooser} onChange=${onChosen} />
        <${IconButton} icon="attach" label=${t("files.attach")} onClick=${() => chooser.current.click()} />
        <div class="pickers grow">${children}</div>
        ${isRunning && html`<${IconButton} icon="stop" class="stop" label=${t("stop")} onClick=${onStop} />`}
        ${
          !(isRunning && isEmpty) &&
          html`<${IconButton} icon="up" class="primary" label=${t("send")} disabled=${isEmpty} onClick=${send} />`
        }
      </div>
    </div>`;
}
