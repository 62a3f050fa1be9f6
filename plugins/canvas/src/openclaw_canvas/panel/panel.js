// The canvas beside the chat. This only holds a link; all that the agent made stays in the frame.
import { html, Notice, translator, useEffect, useEvent, useRef, useState } from "openclaw";

const OPEN = "canvas-open";
const TEXTS = {
  en: { canvas: "Canvas", tab: "Open in a new tab" },
  zh: { canvas: "画布", tab: "在新标签页中打开" },
};

/** Gets a link and keeps renewing it, even while hidden, since another tab may be using it. */
function useAccessLink(client, agentId, isWanted) {
  const [answer, setAnswer] = useState({});
  useEffect(() => {
    if (!isWanted) return undefined;
    let [isCurrent, timer] = [true, null];
    const name = `canvas-link:${agentId}`;
    const renewLink = async () => {
      try {
        const renew = sessionStorage.getItem(name) ?? undefined;
        const link = await client.call("canvas.link", { agentId, renew });
        sessionStorage.setItem(name, link.token);
        if (!isCurrent) return;
        setAnswer({ link });
        clearTimeout(timer);
        timer = setTimeout(renewLink, link.expiresInMs / 3);
      } catch (error) {
        if (isCurrent && error.code !== "DISCONNECTED") setAnswer({ error });
      }
    };
    const stop = client.on("refresh", renewLink);
    renewLink();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
      stop();
      setAnswer({});
    };
  }, [client, agentId, isWanted]);
  return answer;
}

/** Opens the panel when the agent asks, and again after a reload if it was open. */
function useVisibility({ client, agentId, visible, show, hide }) {
  const [request, setRequest] = useState({ agentId: sessionStorage.getItem(OPEN), visible: true });
  useEvent(client, "canvas", setRequest);
  // The page may learn which agent it talks to only after the request.
  useEffect(() => {
    if (!agentId || !request) return;
    if (request.agentId === agentId) (request.visible ? show : hide)();
    setRequest(null);
  }, [request, agentId]);
  useEffect(() => {
    // Saved only on a normal unload, so that a page that hangs the tab is not opened again.
    const note = () => sessionStorage.setItem(OPEN, (visible && agentId) || "");
    sessionStorage.setItem(OPEN, "");
    addEventListener("pagehide", note);
    return () => removeEventListener("pagehide", note);
  }, [visible, agentId]);
}

export default function Canvas({ client, lang, theme, agentId, visible, show, hide }) {
  const t = translator(TEXTS, lang);
  const wasSeen = useRef(false);
  wasSeen.current ||= visible;
  const { link, error } = useAccessLink(client, agentId, wasSeen.current);
  useVisibility({ client, agentId, visible, show, hide });
  if (error) return html`<${Notice} kind="error">${error.message}<//>`;
  if (!link || !visible) return null;
  const address = `${link.view}?${new URLSearchParams({ lang, theme })}`;
  return html`<div class="canvas-panel">
    <iframe key=${address} title=${t("canvas")} src=${address} sandbox="allow-scripts allow-forms" />
    <a href=${address} target="_blank" rel="noopener noreferrer">${t("tab")}</a>
  </div>`;
}
