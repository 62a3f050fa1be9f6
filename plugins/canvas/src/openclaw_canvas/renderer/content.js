import { html, texts, useState } from "./view.js";

export function Text({ node }) {
  const hint = node.usageHint ?? "body";
  const tag = /^h\d$/.test(hint) ? hint : "div";
  if (node.html === undefined) return html`<${tag} class="text ${hint}">${node.text}<//>`;
  // The gateway made it from Markdown, with HTML, links and images switched off.
  return html`<${tag} class="text ${hint}" dangerouslySetInnerHTML=${{ __html: node.html }} />`;
}

export function Icon({ node }) {
  const label = node.name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return html`<svg class="glyph" viewBox="0 0 24 24" role="img" aria-label=${label}>
    <path d=${node.path} /></svg>`;
}

function Media({ tag, node, ui, ...props }) {
  const [failed, setFailed] = useState();
  if (!node.url || failed === node.url) return html`<div class="absent">${texts.notLoaded}</div>`;
  const source = node.url.startsWith("data:") ? node.url : ui.files + node.url;
  return html`<${tag} src=${source} onError=${() => setFailed(node.url)} ...${props} />`;
}

export function Image({ node, ui }) {
  return html`<${Media} tag="img" node=${node} ui=${ui} alt=${node.altText ?? ""}
    data-hint=${node.usageHint} style=${{ objectFit: node.fit }} />`;
}

export function Video({ node, ui }) {
  return html`<${Media} tag="video" node=${node} ui=${ui} controls preload="metadata" />`;
}

export function AudioPlayer({ node, ui }) {
  return html`<figure class="field">
    ${node.description && html`<figcaption>${node.description}</figcaption>`}
    <${Media} tag="audio" node=${node} ui=${ui} controls preload="metadata" />
  </figure>`;
}

export function Divider({ node }) {
  return html`<hr aria-orientation=${node.axis ?? "horizontal"} />`;
}
