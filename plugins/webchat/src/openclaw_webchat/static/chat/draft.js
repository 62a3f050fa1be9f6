import { t } from "../lib/i18n.js";
import { tabStorage } from "../lib/storage.js";
import { Store } from "../lib/store.js";
import { MAX_BYTES, MAX_FILES, totalBytes } from "./files.js";

/** What is being written in one conversation, and the node picked for it. All but files is saved. */
export class Draft extends Store {
  #name;

  constructor(name) {
    super({ text: "", node: "", ...tabStorage.get(`draft.${name}`), files: [], error: null });
    this.#name = name;
    this.subscribe(({ text, node }) =>
      tabStorage.set(`draft.${this.#name}`, (text || node) && { text, node }),
    );
  }

  /** A conversation may be opened by a short name, such as `main`, or by its full key. */
  moveTo(key) {
    if (key === this.#name) return;
    const saved = tabStorage.get(`draft.${key}`) ?? {};
    tabStorage.set(`draft.${this.#name}`, null);
    this.#name = key;
    this.set({
      text: [saved.text, this.state.text].filter(Boolean).join("\n\n"),
      node: this.state.node || saved.node || "",
    });
  }

  attach(added) {
    const files = [...this.state.files, ...added];
    if (files.length <= MAX_FILES && totalBytes(files) <= MAX_BYTES) {
      this.set({ files, error: null });
    } else {
      this.set({ error: t("files.tooMany", { count: MAX_FILES, mb: MAX_BYTES / 2 ** 20 }) });
    }
  }

  detach(file) {
    this.set({ files: this.state.files.filter((each) => each !== file), error: null });
  }
}
