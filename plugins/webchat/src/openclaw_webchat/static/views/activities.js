// Long work on the gateway, such as a model's download.
import { useEvent } from "../lib/hooks.js";
import { t } from "../lib/i18n.js";
import { html, useState } from "../lib/view.js";
import { IconButton } from "../ui/icon.js";

const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? html`<code>${part}</code>` : part));

export function Activities({ client }) {
  const [all, setAll] = useState([]);
  const without = (id) => (now) => now.filter((each) => each.id !== id);
  useEvent(client, "activity", (one) => setAll((now) => [...without(one.id)(now), one]));
  // What still runs says so again within a second.
  useEvent(client, "refresh", () => setAll((now) => now.filter((one) => one.state !== "running")));
  return all.map(
    ({ id, text, state, done, total }) => html`
      <div key=${id} class="activity ${state}">
        <p class="grow">${withCode(text)}</p>
        ${
          state === "running"
            ? html`<progress aria-label=${text} max=${total} value=${total ? done : undefined} />`
            : html`<${IconButton} icon="close" label=${t("close")} onClick=${() => setAll(without(id))} />`
        }
      </div>`,
  );
}
