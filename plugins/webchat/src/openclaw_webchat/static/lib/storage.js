// JSON values in localStorage and sessionStorage. The page works on if the browser refuses them.

function jsonStorage(name) {
  const prefixed = (key) => `openclaw.1.${key}`;
  return {
    get(key) {
      try {
        return JSON.parse(window[name].getItem(prefixed(key))) ?? undefined;
      } catch {
        return undefined;
      }
    },
    set(key, value) {
      try {
        if (value) window[name].setItem(prefixed(key), JSON.stringify(value));
        else window[name].removeItem(prefixed(key));
      } catch (error) {
        console.warn(`cannot save ${key}`, error);
      }
    },
  };
}

export const browserStorage = jsonStorage("localStorage");
export const tabStorage = jsonStorage("sessionStorage");
