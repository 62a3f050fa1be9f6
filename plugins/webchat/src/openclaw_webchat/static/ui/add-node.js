import { t } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { Command } from "./copy.js";

/** How to add a node. The owner's joins by a one-time code, and an account's by its token. */
export function AddNodeHelp({ client }) {
  const gateway = location.origin.replace("http", "ws");
  const [how, command] =
    client.hello.auth.userId === "owner"
      ? ["nodes.invite", "claw devices invite"]
      : ["nodes.how", `claw node --gateway ${gateway} --name NAME --description TEXT`];
  return html`<p class="muted">${t(how)}</p><${Command} text=${command} />`;
}
