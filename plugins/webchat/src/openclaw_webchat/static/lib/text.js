import { t } from "./i18n.js";

const UNSEEN = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Spell out what would hide, disguise or reorder the text that somebody is about to allow. */
export const escapeInvisible = (text) =>
  text
    .replace(UNSEEN, (char) => `\\u{${char.codePointAt(0).toString(16)}}`)
    .replace(/\n[\n\t ]*/g, (gap) => {
      const [, ...blank] = gap.split("\n");
      const indent = blank.pop();
      return blank.length > 3 ? `\n${t("blankLines", { n: blank.length })}\n${indent}` : gap;
    });

export function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

export function nodeName(nodes, id) {
  if (!id || id === "gateway") return t("gateway");
  return nodes?.find(({ nodeId }) => nodeId === id)?.displayName || id.slice(0, 12);
}

/** A node's name, with its owner's if that is not who is signed in. */
export function nodeLabel(client, nodes, id) {
  const [node, owner] = [nodeName(nodes, id), nodes?.find(({ nodeId }) => nodeId === id)?.userId];
  return owner && owner !== client.hello.auth.userId ? t("node.of", { node, owner }) : node;
}

export const textOf = (content = [], type = "text") =>
  content
    .filter((block) => block.type === type)
    .map((block) => block[type])
    .join("\n");
