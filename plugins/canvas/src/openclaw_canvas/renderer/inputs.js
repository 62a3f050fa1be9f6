import { html, texts, useId, useState } from "./view.js";

const MAX_LENGTH = 20_000;
const INPUT_TYPES = { date: "date", number: "number", obscured: "password" };

export function Button({ node, ui, opens }) {
  // Not `disabled`, which would drop the keyboard's focus.
  const sends = {
    "aria-disabled": String(ui.isReadOnly || ui.isOffline || ui.isActionPending(node)),
    // The second click of a double click would be a second message.
    onClick: ({ detail }) => ui.isReadOnly || detail > 1 || ui.sendAction(node),
  };
  return html`<button class=${node.primary ? "primary" : undefined} ...${opens ?? sends}>
    ${ui.draw(node.child)}
  </button>`;
}

export function CheckBox({ node, ui }) {
  return html`<label class="choice">
    <input type="checkbox" checked=${ui.value(node)} disabled=${ui.isReadOnly}
      onChange=${({ target }) => ui.setValue(node, target.checked)} />
    ${node.label}
  </label>`;
}

function matches(pattern, text) {
  try {
    return !pattern || !text || new RegExp(pattern).test(text);
  } catch {
    return true; // The agent's mistake must not be shown as the user's.
  }
}

export function TextField({ node, ui }) {
  const id = useId();
  const [isTyping, setTyping] = useState(false);
  const isInvalid = !isTyping && !matches(node.validationRegexp, ui.value(node));
  const type = INPUT_TYPES[node.textFieldType] ?? "text";
  const [tag, own] =
    node.textFieldType === "longText"
      ? ["textarea", { rows: 3 }]
      : ["input", { type, step: "any" }];
  return html`<div class="field">
    <label for=${id}>${node.label}</label>
    <${tag} id=${id} ...${own} value=${ui.value(node)} maxlength=${MAX_LENGTH} autocomplete="off"
      readonly=${ui.isReadOnly} aria-invalid=${String(isInvalid)}
      aria-describedby=${node.validationRegexp && `${id}-why`}
      onBlur=${() => setTyping(false)}
      onInput=${({ target }) => {
        setTyping(!isInvalid);
        ui.setValue(node, target.value.toWellFormed?.() ?? target.value);
      }} />
    ${
      node.validationRegexp &&
      html`<span id="${id}-why" class="why" aria-live="polite">${isInvalid && texts.invalid}</span>`
    }
  </div>`;
}

/** The part of an ISO 8601 value that this type of input takes, in the user's time zone. */
function toInputValue(iso, type) {
  let local = iso;
  if (type !== "date" && /T.*(Z|[+-]\d\d:?\d\d)$/.test(iso) && Date.parse(iso)) {
    local = new Date(Date.parse(iso) - new Date(iso).getTimezoneOffset() * 60_000).toISOString();
  }
  const date = local.match(/^\d{4}-\d\d-\d\d/)?.[0] ?? "";
  const time = local.match(/\d\d:\d\d/)?.[0] ?? "";
  return { date, time }[type] ?? (date && `${date}T${time || "00:00"}`);
}

export function DateTimeInput({ node, ui }) {
  const hasDate = node.enableDate ?? !node.enableTime;
  const hasTime = node.enableTime ?? !node.enableDate;
  const type = hasDate === hasTime ? "datetime-local" : hasDate ? "date" : "time";
  return html`<label class="field">
    <span class=${node.label ? undefined : "unseen"}>${node.label || texts[type]}</span>
    <input type=${type} value=${toInputValue(ui.value(node), type)} readonly=${ui.isReadOnly}
      max=${{ date: "9999-12-31", "datetime-local": "9999-12-31T23:59" }[type]}
      onInput=${({ target }) => ui.setValue(node, target.value)} />
  </label>`;
}

export function MultipleChoice({ node, ui }) {
  const name = useId();
  const [filter, setFilter] = useState("");
  const offered = new Set(node.options.map(({ value }) => value));
  const chosen = ui.value(node).filter((value) => offered.has(value));
  const isSingle = node.maxAllowedSelections === 1;
  const isFull = !isSingle && chosen.length >= node.maxAllowedSelections;
  const option = ({ label, value }) => {
    const isChosen = chosen.includes(value);
    const others = isSingle ? [] : chosen.filter((each) => each !== value);
    return html`<label class="choice" key=${value}>
      <input type=${isSingle ? "radio" : "checkbox"} name=${name} checked=${isChosen}
        disabled=${isFull && !isChosen}
        onChange=${({ target }) => ui.setValue(node, target.checked ? [...others, value] : others)} />
      ${label}
    </label>`;
  };
  const found = node.options.filter(({ label }) => label.toLowerCase().includes(filter));
  return html`<fieldset class="field" disabled=${ui.isReadOnly}>
    <legend class=${node.label ? undefined : "unseen"}>${node.label || texts.choices}</legend>
    ${
      node.filterable &&
      html`<input type="search" placeholder=${texts.filter} aria-label=${texts.filter}
      onInput=${({ target }) => setFilter(target.value.toLowerCase())} />`
    }
    <div class="choices ${node.type ?? node.variant ?? ""}">${found.map(option)}</div>
  </fieldset>`;
}

export function Slider({ node, ui }) {
  const { minValue: min, maxValue: max } = node;
  const value = ui.value(node) ?? min;
  // The step is settled once, or it would change under the user's hand.
  const [isWhole] = useState([min, max, value].every(Number.isInteger) && max - min > 1);
  const step = isWhole ? 1 : 10 ** Math.min(Math.floor(Math.log10(max - min)) - 2, -1);
  return html`<label class="field">
    <span class=${node.label ? undefined : "unseen"}>${node.label || texts.value}</span>
    <span class="slider">
      <input type="range" min=${min} max=${max} step=${step} value=${value}
        disabled=${ui.isReadOnly} onInput=${({ target }) => ui.setValue(node, target.valueAsNumber)} />
      <span aria-hidden="true">${value}</span>
    </span>
  </label>`;
}
