import { t } from "../lib/i18n.js";
import { blocksOf, highlight, toElements } from "../lib/markdown.js";
import { html, render, useLayoutEffect, useRef } from "../lib/view.js";
import { CopyButton } from "./copy.js";

// Past these sizes, formatting would hold up the page for longer than it is worth.
const LONGEST_MARKDOWN = 200_000;
const LONGEST_HIGHLIGHTED = 30_000;

function frameCode(pre, isFinished) {
  const code = pre.firstElementChild;
  const { language } = code.dataset;
  const frame = document.createElement("div");
  const bar = document.createElement("div");
  frame.className = "code";
  bar.className = "code-bar";
  pre.tabIndex = 0;
  pre.replaceWith(frame);
  frame.append(bar, pre);
  const button = html`<${CopyButton} text=${code.textContent} label=${t("copyCode")} />`;
  render(html`<span>${language}</span>${button}`, bar);
  if (language && isFinished && code.textContent.length <= LONGEST_HIGHLIGHTED) {
    // After the block has joined the page. If the highlighter cannot load, the code stays plain.
    highlight(code).catch((error) => console.warn(error));
  }
}

function plain(text) {
  const element = document.createElement("p");
  element.className = "plain";
  element.textContent = text;
  return element;
}

function split(text, failedBefore) {
  try {
    if (!failedBefore && text.length <= LONGEST_MARKDOWN) return blocksOf(text);
  } catch {
    // It is nested too deeply for the parser, or takes it too long.
  }
  return [{ type: "plain", raw: text }];
}

function draw(block, isFinished) {
  if (block.type === "plain") return [plain(block.raw)];
  const elements = toElements(block);
  for (const pre of elements.querySelectorAll("pre")) frameCode(pre, isFinished);
  return [...elements.childNodes];
}

/** Only the blocks that changed are drawn again, so a selection survives a streaming reply. */
export function Markdown({ text = "", isStreaming = false }) {
  const root = useRef();
  const drawn = useRef([]);
  useLayoutEffect(() => {
    const blocks = split(text, isStreaming && drawn.current[0]?.type === "plain");
    const isFinished = (index) => !isStreaming || index < blocks.length - 1;
    const isKept = (old, index) =>
      old.raw === blocks[index]?.raw && old.isFinished === isFinished(index);
    const firstChanged = drawn.current.findIndex((old, index) => !isKept(old, index));
    const stale = firstChanged < 0 ? [] : drawn.current.splice(firstChanged);
    for (const node of stale.flatMap((old) => old.nodes)) node.remove();
    for (let index = drawn.current.length; index < blocks.length; index++) {
      const nodes = draw(blocks[index], isFinished(index));
      root.current.append(...nodes);
      const { type, raw } = blocks[index];
      drawn.current.push({ type, raw, isFinished: isFinished(index), nodes });
    }
  }, [text, isStreaming]);
  return html`<div class="markdown" dir="auto" ref=${root} />`;
}
