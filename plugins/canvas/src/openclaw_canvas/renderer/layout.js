import { html, texts, useId, useRef, useState } from "./view.js";

const kebab = (name) => name?.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`);

function Flex({ node, ui, direction, isList }) {
  const style = { justifyContent: kebab(node.distribution), alignItems: node.alignment };
  const seen = new Map();
  const cell = (child) => {
    // One component, such as a divider, may be listed several times.
    seen.set(child.key, (seen.get(child.key) ?? 0) + 1);
    return html`<div key=${child.key + seen.get(child.key)} class="cell" data-kind=${child.kind}
      role=${isList ? "listitem" : undefined} data-weighted=${child.weight ? "" : undefined}
      style=${{ flexGrow: child.weight }}>${ui.draw(child)}</div>`;
  };
  return html`<div class="flex ${direction}" role=${isList ? "list" : undefined} style=${style}>
    ${node.children.map(cell)}
  </div>`;
}

export const Row = (props) => html`<${Flex} ...${props} direction="across" />`;

export const Column = (props) => html`<${Flex} ...${props} direction="down" />`;

export function List(props) {
  const direction = props.node.direction === "horizontal" ? "across" : "down";
  return html`<${Flex} ...${props} direction=${direction} isList />`;
}

export const Card = ({ node, ui }) => html`<div class="card">${ui.draw(node.child)}</div>`;

export function Tabs({ node, ui }) {
  const id = useId();
  const [chosen, choose] = useState(0);
  const count = node.titles.length;
  const current = Math.min(chosen, count - 1);
  const onKeyDown = (event) => {
    const moves = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: -1 };
    if (!(event.key in moves)) return;
    event.preventDefault();
    const next = (moves[event.key] + count) % count;
    choose(next);
    event.currentTarget.children[next].focus();
  };
  const tab = (title, index) => html`
    <button role="tab" id="${id}-${index}" aria-controls=${id} onClick=${() => choose(index)}
      aria-selected=${String(index === current)} tabindex=${index === current ? 0 : -1}>
      ${title}
    </button>`;
  return html`<div class="tabs">
    <div role="tablist" onKeyDown=${onKeyDown}>${node.titles.map(tab)}</div>
    <div role="tabpanel" id=${id} aria-labelledby="${id}-${current}" tabindex="0">
      ${ui.draw(node.children[current])}
    </div>
  </div>`;
}

/** A button that opens the dialog sends no action to the agent. */
export function Modal({ node, ui }) {
  const dialog = useRef();
  const entry = node.entryPointChild;
  const opens = { onClick: () => dialog.current.showModal(), "aria-haspopup": "dialog" };
  return html`
    ${
      entry.kind === "Button"
        ? ui.draw(entry, { opens })
        : html`<button class="entry" ...${opens}>${ui.draw(entry)}</button>`
    }
    <dialog ref=${dialog} closedby="any" aria-label=${entry.child?.text ?? texts.details}>
      ${ui.draw(node.contentChild)}
      <button onClick=${() => dialog.current.close()}>${texts.close}</button>
    </dialog>`;
}
