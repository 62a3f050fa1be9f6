// Runs first in each of the agent's pages, and reloads it when a file that it uses has changed.
{
  // Only some browsers let a header block WebRTC, and Chromium then ends a page that tries it.
  delete globalThis.RTCPeerConnection;
  delete globalThis.webkitRTCPeerConnection;

  const { src } = document.currentScript;
  const revision = new URL(src).search.slice(1);
  let socket = null;
  let failures = 0;

  const listen = () => {
    if (!revision || socket || document.hidden) return;
    socket = new WebSocket(src.replace(/^http/, "ws"));
    socket.onmessage = ({ data }) => {
      failures = 0;
      if (data !== revision) location.reload();
    };
    socket.onclose = () => {
      socket = null;
      setTimeout(listen, Math.min(250 * 2 ** failures++, 15_000));
    };
  };
  // The gateway watches the files only while a socket is open.
  document.addEventListener("visibilitychange", () =>
    document.hidden ? socket?.close() : listen(),
  );
  document.currentScript.remove();
  listen();
}
