import { html, Loaded, Notice, Time, translator, useCall, useState } from "openclaw";

const STRINGS = {
  en: {
    none: "There are no jobs. Ask for one in a chat, such as “Remind me in two minutes”.",
    next: "Next",
    once: "once",
    every: "every {n} min",
    off: "off",
    running: "running",
    run: "Run now",
    pause: "Pause",
    resume: "Resume",
    remove: "Remove",
    sure: "Remove “{name}”?",
    runs: "Latest runs",
    silent: "(silent)",
    ok: "ok",
    error: "failed",
    skipped: "skipped",
  },
  zh: {
    none: "还没有任务。可以在对话中创建，例如“两分钟后提醒我”。",
    next: "下次",
    once: "一次",
    every: "每 {n} 分钟",
    off: "已暂停",
    running: "运行中",
    run: "立即运行",
    pause: "暂停",
    resume: "恢复",
    remove: "删除",
    sure: "删除“{name}”？",
    runs: "最近的运行",
    silent: "（无回复）",
    ok: "成功",
    error: "失败",
    skipped: "已跳过",
  },
};
const TONES = { ok: "ok", error: "error", skipped: "warning" };

function describeSchedule(schedule, t) {
  if (schedule.kind === "cron") return [schedule.expr, schedule.tz].filter(Boolean).join(" ");
  return schedule.kind === "at"
    ? t("once")
    : t("every", { n: +(schedule.everyMs / 60000).toFixed(2) });
}

function Job({ job, act, t }) {
  const { id, state } = job;
  const remove = () => confirm(t("sure", { name: job.name })) && act("cron.remove", { id });
  const toggle = () => act("cron.update", { id, patch: { enabled: !job.enabled } });
  return html`<div class="card stack">
    <div class="row">
      <strong class="grow">${job.name}</strong>
      ${(state.runningId || !job.enabled) && html`<span class="badge">${t(state.runningId ? "running" : "off")}</span>`}
    </div>
    <div>${job.payload.message ?? job.payload.text}</div>
    <div class="muted">
      ${describeSchedule(job.schedule, t)}
      ${state.nextRunAtMs && html` · ${t("next")}: <${Time} at=${state.nextRunAtMs} />`}
    </div>
    ${state.lastError && html`<${Notice} kind="warning">${state.lastError}<//>`}
    <div class="row">
      <button disabled=${!!state.runningId} onClick=${() => act("cron.run", { id })}>${t("run")}</button>
      <button onClick=${toggle}>${t(job.enabled ? "pause" : "resume")}</button>
      <button class="danger" onClick=${remove}>${t("remove")}</button>
    </div>
  </div>`;
}

export default function Jobs({ client, lang }) {
  const t = translator(STRINGS, lang);
  const jobs = useCall(client, "cron.list", { includeDisabled: true, limit: 1000 }, ["cron"]);
  const runs = useCall(client, "cron.runs", { limit: 20 }, ["cron"]);
  const [failure, setFailure] = useState(null);
  const act = (method, params) =>
    client.call(method, params).then(
      () => setFailure(null),
      (error) => setFailure(error.message),
    );
  const row = (run) => html`<tr key=${run.runId}>
    <td><${Time} at=${run.runAtMs} /></td>
    <td>${run.jobName}</td>
    <td><span class="badge ${TONES[run.status]}">${t(run.status)}</span></td>
    <td>${run.error ?? run.summary ?? t("silent")}</td>
  </tr>`;
  return html`<div class="stack">
    ${failure && html`<${Notice} kind="error">${failure}<//>`}
    <${Loaded} of=${jobs}>${(page) =>
      page.jobs.length
        ? page.jobs.map((job) => html`<${Job} key=${job.id} job=${job} act=${act} t=${t} />`)
        : html`<p class="muted">${t("none")}</p>`}<//>
    ${
      runs.data?.entries.length > 0 &&
      html`<h2>${t("runs")}</h2><table><tbody>${runs.data.entries.map(row)}</tbody></table>`
    }
  </div>`;
}
