// Builds a live run's state from its `agent` events.

const EMPTY_STREAM = { text: "", before: "" };

/** Each stream's `text` is all so far, and `before` is the part that came before the last tool. */
export const newRun = (id) => ({
  id,
  steps: [],
  results: {},
  assistant: EMPTY_STREAM,
  thinking: EMPTY_STREAM,
  progress: null,
});

const latest = ({ text, before }) => text.slice(before.length).trim();

/** The message that is being written, in the form that the history gives. */
export function draftOf(run) {
  const blocks = [
    { type: "thinking", thinking: latest(run.thinking) },
    { type: "text", text: latest(run.assistant) },
  ];
  return { role: "assistant", content: blocks.filter((block) => block[block.type]) };
}

function withText(run, stream, { text, replace }) {
  const known = run[stream];
  // A rewrite takes back a failed attempt. Any other is the reply's last form, and the end follows.
  if (!text.startsWith(known.before) || (replace && !known.text.startsWith(text))) return run;
  return { ...run, progress: null, [stream]: { ...known, text } };
}

function withTool(run, { phase, toolCallId: id, name, args, result, isError }) {
  if (phase !== "start") {
    return { ...run, progress: null, results: { ...run.results, [id]: { ...result, isError } } };
  }
  const step = draftOf(run);
  step.content.push({ type: "toolCall", id, name, arguments: args });
  const closed = ({ text }) => ({ text, before: text });
  return {
    ...run,
    steps: [...run.steps, step],
    assistant: closed(run.assistant),
    thinking: closed(run.thinking),
  };
}

export function applyEvent(run, { stream, data }) {
  if (stream === "assistant" || stream === "thinking") return withText(run, stream, data);
  if (stream === "tool") return withTool(run, data);
  if (stream === "lifecycle") return data.phase === "start" ? newRun(run.id) : run;
  return { ...run, progress: { stream, data } };
}
