// Draws the tree that the gateway has resolved.
import * as content from "./content.js";
import * as inputs from "./inputs.js";
import * as layout from "./layout.js";
import { html } from "./view.js";

const components = { ...content, ...inputs, ...layout };

/** Black or white, whichever can be read on this colour. */
function textColourOn(colour) {
  const [r, g, b] = [1, 3, 5].map((at) => (parseInt(colour.slice(at, at + 2), 16) / 255) ** 2.2);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b > 0.18 ? "#000" : "#fff";
}

export function Surface({ connection, id, styles: { font, primaryColor }, tree }) {
  const ui = {
    files: connection.state.files,
    isReadOnly: !connection.state.mayAct,
    isOffline: connection.status !== "open",
    value: (node) => connection.valueOf(id, node),
    setValue: (node, value) => connection.setValue(id, node, value),
    sendAction: (node) => connection.sendAction(id, node),
    isActionPending: (node) => connection.isActionPending(id, node),
    draw: (node, props) =>
      html`<${components[node.kind]} key=${node.key} node=${node} ui=${ui} ...${props} />`,
  };
  const style = {
    fontFamily: font && `${JSON.stringify(font)}, ${CSS.escape(font)}, system-ui, sans-serif`,
    "--primary": primaryColor,
    "--on-primary": primaryColor && textColourOn(primaryColor),
  };
  return html`<div class="surface" style=${style}>${ui.draw(tree)}</div>`;
}
