import { Client } from "./lib/client.js";
import { preferences } from "./lib/preferences.js";
import { takeCode } from "./lib/route.js";
import { useStore } from "./lib/store.js";
import { html, render } from "./lib/view.js";
import { Shell } from "./views/shell.js";
import { SignIn } from "./views/sign-in.js";

const client = new Client();

function App() {
  const { lang, theme } = useStore(preferences);
  const { hello, phase } = useStore(client);
  const View = hello ? Shell : SignIn;
  return html`
    <div data-phase=${phase}><${View} client=${client} lang=${lang} theme=${theme} /></div>`;
}

function signInFromFragment() {
  const code = takeCode();
  return code && client.signInWithCode(code);
}

// A link pasted into an open tab changes only the fragment.
addEventListener("hashchange", signInFromFragment);
if (!signInFromFragment()) client.connect();
render(html`<${App} />`, document.getElementById("app"));
