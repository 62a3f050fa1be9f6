import { useOptionalCall } from "../lib/hooks.js";
import { useEffect } from "../lib/view.js";

const EVERY_MS = 3000;

/** `useCall` for what no event announces. It asks only while somebody is looking. */
export function usePolled(client, method) {
  const call = useOptionalCall(client, method);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || call.reload(), EVERY_MS);
    return () => clearInterval(timer);
  }, []);
  return call;
}
