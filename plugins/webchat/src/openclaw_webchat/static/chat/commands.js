// Completion of slash commands, as a list that the message field controls.
import { useCall } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { html, useEffect, useState } from "../lib/view.js";

// Every agent has these. They are for a conversation on a node, whose list the gateway cannot give.
const COMMON = ["new", "stop", "compact", "status", "context", "model", "think", "help"];

const describe = ({ name, description }) =>
  COMMON.includes(name) ? t(`command.${name}`) : description;

export function useCompletion(client, text, onPick) {
  const typed = /^\/(\S*)$/.exec(text)?.[1].toLowerCase();
  const isListed = client.can("commands.list");
  const { data } = useCall(client, isListed && typed !== undefined ? "commands.list" : null);
  const [position, setPosition] = useState({});
  const { index = 0, isDismissed } = position.text === text ? position : {};
  const all =
    isListed && data?.commands.length !== 0 ? data?.commands : COMMON.map((name) => ({ name }));
  const matches = (typed === undefined || isDismissed ? [] : (all ?? []))
    .filter(({ name }) => name.startsWith(typed))
    .sort((a, b) => a.name.localeCompare(b.name));
  const active = matches[index];
  useEffect(() => {
    document.getElementById(`command-${active?.name}`)?.scrollIntoView({ block: "nearest" });
  }, [active?.name]);

  /** Returns whether the list used the key. */
  const handleKey = ({ key, shiftKey }) => {
    if (!active || shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[key];
    if (step !== undefined) setPosition({ text, index: (index + step) % matches.length });
    else if (key === "Escape") setPosition({ text, isDismissed: true });
    else if (key === "Tab" || (key === "Enter" && active.name !== typed)) onPick(active.name);
    else return false;
    return true;
  };

  const list = html`
    <ul id="commands" class="commands card" role="listbox" aria-label=${t("commands")} hidden=${!active}>
      ${matches.map(
        (command) => html`
          <li
            id="command-${command.name}"
            role="option"
            aria-selected=${command === active}
            onMouseDown=${(event) => event.preventDefault()}
            onClick=${() => onPick(command.name)}
          >
            <code>/${command.name}</code><span class="muted clipped">${describe(command)}</span>
          </li>`,
      )}
    </ul>`;
  const attributes = {
    "aria-autocomplete": "list",
    "aria-controls": "commands",
    "aria-activedescendant": active && `command-${active.name}`,
  };
  return { list, handleKey, attributes };
}
