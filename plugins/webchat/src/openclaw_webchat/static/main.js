import { Client } from "./lib/client.js";
import { takeCode } from "./lib/route.js";
import { html, render } from "./lib/view.js";
import { App } from "./views/app.js";

const client = new Client();

function signInFromFragment() {
  const code = takeCode();
  return code && client.signInWithCode(code);
}

// A link pasted into an open tab changes only the fragment.
addEventListener("hashchange", signInFromFragment);
if (!signInFromFragment()) client.connect();
render(html`<${App} client=${client} />`, document.getElementById("app"));
