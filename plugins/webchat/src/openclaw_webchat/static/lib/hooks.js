import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "./view.js";

const POLL_MS = 3000;

export function useEvent(client, event, listener) {
  const latest = useRef();
  latest.current = listener;
  useLayoutEffect(() => client.on(event, (payload) => latest.current(payload)), [client, event]);
}

/** Run `task` now, or once more when the run in progress ends, however many ask meanwhile. */
export function coalesced(task) {
  let running = null;
  let isWanted = false;
  const run = async () => {
    try {
      while (isWanted) {
        isWanted = false;
        await task();
      }
    } finally {
      running = null;
    }
  };
  return () => {
    isWanted = true;
    running ??= run();
    return running;
  };
}

export function useCall(client, method, params = {}, events = []) {
  const request = JSON.stringify([method, params]);
  const [response, setResponse] = useState({});
  const load = useRef();
  useEffect(() => {
    if (!method) return undefined;
    let isCurrent = true;
    const settle = (result) => isCurrent && setResponse({ request, ...result });
    load.current = coalesced(() =>
      client.call(method, params).then(
        (data) => settle({ data }),
        // What is shown stays while the connection is down. A `refresh` follows.
        (error) => error.code === "DISCONNECTED" || settle({ error }),
      ),
    );
    const stops = ["refresh", ...events].map((event) => client.on(event, load.current));
    load.current();
    return () => {
      isCurrent = false;
      load.current = null;
      for (const stop of stops) stop();
    };
  }, [client, request, events.join()]);
  const reload = useCallback(() => load.current?.(), []);
  const { data, error } = response.request === request ? response : {};
  return { data, error, reload };
}

/** `useCall` with no params, which calls nothing unless the gateway offers the method. */
export const useOptionalCall = (client, method, events) =>
  useCall(client, client.can(method) ? method : null, {}, events);

/** `useOptionalCall` for what no event announces. It polls only while the page is visible. */
export function usePolled(client, method) {
  const call = useOptionalCall(client, method);
  useInterval(() => document.hidden || call.reload(), POLL_MS);
  return call;
}

/** Calls the first render's `tick` every `ms` while the component is mounted. */
export function useInterval(tick, ms) {
  useEffect(() => {
    const timer = setInterval(tick, ms);
    return () => clearInterval(timer);
  }, []);
}

/** For a button that calls the gateway: `run(task)` keeps its progress and its failure. */
export function useAction() {
  const [state, setState] = useState({});
  const run = async (task) => {
    setState({ isBusy: true });
    try {
      await task();
      setState({});
    } catch (error) {
      setState({ error });
    }
  };
  return { ...state, run };
}
