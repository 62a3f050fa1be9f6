// Converts untrusted Markdown to sanitised elements. Nothing else in the page inserts HTML.
import { cjkFriendly, Marked } from "../vendor/marked.js";
import purify from "../vendor/purify.js";

const TAGS = `p br hr h1 h2 h3 h4 h5 h6 blockquote ul ol li pre code em strong del a img span
  table thead tbody tr th td`.split(/\s+/);
const POLICY = {
  ALLOWED_TAGS: TAGS,
  ALLOWED_ATTR: ["href", "src", "alt", "title", "start", "align", "lang"],
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
  RETURN_DOM_FRAGMENT: true,
};

const asText = (text) => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

const isAttachment = (href) =>
  URL.canParse(href, location.href) &&
  new URL(href, location.href).href.startsWith(`${location.origin}/attachments/`);

// Some texts cost the parser time in the square of their length, so a long one has a deadline.
const PARSING_MS = 400;
const SHORT_ENOUGH = 3000;
let deadline = 0;

function checkDeadline() {
  if (performance.now() > deadline) throw new RangeError("the text takes too long to format");
  return false; // The parser's own rule then goes on.
}

const marked = new Marked(cjkFriendly(), {
  breaks: true,
  // With `html` and `tag` off, HTML in a message is read as the text that it is.
  tokenizer: { html() {}, tag() {}, space: checkDeadline, inlineText: checkDeadline },
  renderer: {
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    code: ({ text, lang = "" }) =>
      `<pre><code lang="${asText(lang.split(/\s/)[0])}">${asText(text)}</code></pre>`,
    // Merely showing a remote picture would tell its server whatever its address holds.
    image: ({ href, text }) =>
      isAttachment(href)
        ? `<img src="${asText(href)}" alt="${asText(text)}">`
        : `<a href="${asText(href)}">${asText(text || href)}</a>`,
  },
});

purify.addHook("afterSanitizeAttributes", (node) => {
  if (node.tagName === "IMG" && !isAttachment(node.getAttribute("src") ?? "")) {
    node.removeAttribute("src");
  }
  if (node.tagName === "CODE" && node.hasAttribute("lang")) {
    node.dataset.language = node.lang;
    node.removeAttribute("lang");
  }
  if (node.tagName !== "A") return;
  const href = node.getAttribute("href") ?? "";
  if (/^(https?:\/\/|mailto:)/i.test(href) || isAttachment(href)) {
    Object.assign(node, { target: "_blank", rel: "noopener noreferrer", title: href });
  } else {
    node.removeAttribute("href");
  }
});

/** Split a text into its top-level blocks, each with its source in `raw`. It may throw. */
export function blocksOf(text) {
  deadline = text.length > SHORT_ENOUGH ? performance.now() + PARSING_MS : Infinity;
  return marked.lexer(text).filter(({ type }) => type !== "space" && type !== "def");
}

export function toElements(block) {
  return purify.sanitize(marked.parser([block]), POLICY);
}

export async function highlight(code) {
  const { default: highlighter } = await import("../vendor/highlight.js");
  const { language } = code.dataset;
  if (!code.isConnected || !highlighter.getLanguage(language)) return;
  const { value } = highlighter.highlight(code.textContent, { language });
  const policy = { ...POLICY, ALLOWED_TAGS: ["span"], ALLOWED_ATTR: ["class"] };
  code.replaceChildren(purify.sanitize(value, policy));
}
