export const STRINGS = {
  en: {
    search: "Search by words, sender or id",
    none: "No message is on record yet.",
    noMatch:
      "No message matches. It may never have reached this gateway, or be older than the record.",
    all: "All messages",
    reload: "Refresh",
    noText: "(no text kept)",
    id: "Message",
    from: "From",
    session: "Session",
    came: "Came",
    spent: "Spent",
    tokens: "{tokens} tokens",
    unknown: "price unknown",
    partlyUnknown: "{cost}, and some at an unknown price",
    "fate.answered": "Answered",
    "fate.refused": "Refused",
    "fate.overheard": "Overheard",
    "fate.waiting": "Waiting",
    "fate.running": "Running",
    "fate.silent": "Silent",
    "fate.blocked": "Blocked",
    "fate.over-budget": "Over budget",
    "fate.failed": "Failed",
    "fate.stopped": "Stopped",
    "fate.sending": "Sending",
    "fate.undelivered": "Undelivered",
  },
  zh: {
    search: "按内容、发送者或 ID 搜索",
    none: "还没有消息记录。",
    noMatch: "没有匹配的消息。它可能从未到达此网关，或已超出保留期限。",
    all: "全部消息",
    reload: "刷新",
    noText: "（未保留内容）",
    id: "消息",
    from: "来自",
    session: "会话",
    came: "时间",
    spent: "用量",
    tokens: "{tokens} 个 token",
    unknown: "价格未知",
    partlyUnknown: "{cost}，另有部分价格未知",
    "fate.answered": "已回复",
    "fate.refused": "已拒绝",
    "fate.overheard": "仅旁听",
    "fate.waiting": "等待中",
    "fate.running": "运行中",
    "fate.silent": "保持沉默",
    "fate.blocked": "已拦截",
    "fate.over-budget": "超出预算",
    "fate.failed": "失败",
    "fate.stopped": "已停止",
    "fate.sending": "发送中",
    "fate.undelivered": "未送达",
  },
};

// The gateway words its record in English. This is the Chinese for what a step's data can tell;
// rules, settings and errors are quoted as they were recorded.
const STAGES = {
  admission: "准入",
  binding: "绑定",
  accepted: "接收",
  routing: "路由",
  queue: "排队",
  started: "开始",
  hook: "钩子",
  model: "模型",
  tool: "工具",
  gate: "工具未运行",
  approval: "审批",
  subagent: "子智能体",
  compaction: "压缩",
  budget: "预算",
  silence: "沉默",
  failure: "错误",
  ended: "结束",
  delivery: "投递",
  gap: "省略",
};

const FATE_SUMMARIES = {
  answered: "这条消息已得到回复。",
  refused: "这条消息未被接收。",
  overheard: "群消息没有提到机器人，因此只旁听、不回复。",
  waiting: "这条消息仍在等待。",
  running: "智能体仍在处理这条消息。",
  silent: "运行正常结束，但没有要发送的内容。",
  blocked: "一个插件拦截了这次回复。",
  "over-budget": "今天的预算已用完，午夜后恢复。",
  failed: "运行出错，未能回复。",
  stopped: "运行在结束前被停止。",
  sending: "回复仍在发件箱中等待发送。",
  undelivered: "回复已生成，但未能送达。",
};

const count = (number) => number.toLocaleString("zh");
const formatDuration = (ms) => (ms < 1000 ? `${ms} 毫秒` : `${(ms / 1000).toFixed(1)} 秒`);
export const dollars = (cost) =>
  cost < 0.0001 ? "<$0.0001" : `$${cost.toFixed(cost >= 1 ? 2 : 4)}`;

const ADMISSIONS = { run: "已准入", overhear: "仅旁听", pair: "已拒绝", refuse: "已拒绝" };
const DECISIONS = { "allow-once": "已获单次批准", "allow-always": "已获永久批准", deny: "被拒绝" };
const DELIVERY_KINDS = {
  reply: "回复",
  block: "部分回复",
  pairing: "配对码",
  approval: "审批通知",
};
const DELIVERIES = {
  sent: "已送达",
  waiting: "正等待发往",
  cancelled: "已取消发往",
  failed: "无法送达",
  expired: "已过期，未能送达",
};

const SENTENCES = {
  admission: ({ action, rule }) => rule && `${ADMISSIONS[action]}，依据规则：${rule}`,
  binding: ({ agentId, binding }) =>
    `交给智能体 ${agentId}：${binding ? `匹配 ${binding}` : "没有匹配的绑定"}。`,
  routing: ({ nodeId, tier, reason }) =>
    tier &&
    `由 ${tier} 层级选择${nodeId === "gateway" ? "网关" : `节点 ${nodeId?.slice(0, 12)}`}：${reason}`,
  approval: ({ phase, name, decision }) =>
    `${name} ${phase === "resolved" ? (DECISIONS[decision] ?? "的审批已超时") : "正在等待审批"}。`,
  delivery: ({ kind, state, to, reason }) =>
    state === "empty"
      ? "没有更多内容需要发送。"
      : `${DELIVERY_KINDS[kind] ?? "消息"}${DELIVERIES[state]} ${to}${reason ? `：${reason}` : "。"}`,
  accepted: () => "已接收，并存入收件箱。",
  started: ({ waitMs }) => (waitMs == null ? "已开始。" : `等待 ${formatDuration(waitMs)}后开始。`),
  tool: ({ name, failed, ms }) =>
    `${name} ${failed ? "出错" : "完成"}，用时 ${formatDuration(ms)}。`,
  model: (call) =>
    call.input != null &&
    `${call.model}${call.node ? "（在节点上）" : ""}：${call.estimated ? "估计" : ""}` +
      `输入 ${count(call.input + call.cacheRead + call.cacheWrite)} 个 token` +
      `（缓存命中 ${count(call.cacheRead)}），输出 ${count(call.output)} 个，` +
      `${call.cost == null ? "价格未知" : dollars(call.cost)}` +
      `${call.ms == null ? "" : `，用时 ${formatDuration(call.ms)}`}。`,
  ended: ({ status, replied, mergedInto }) =>
    mergedInto
      ? `已并入运行 ${mergedInto}，共用其回复。`
      : status === "ok" && (replied ? "已结束，并给出回复。" : "已结束，没有回复。"),
};

const own = (table, key) => (Object.hasOwn(table, key) ? table[key] : undefined);

export const stageOf = (step, lang) => (lang === "zh" && own(STAGES, step.stage)) || step.stage;
export function causeOf({ steps, cause }, lang) {
  const step = steps.findLast((each) => each.text === cause);
  return step ? textOf(step, lang) : cause;
}
export const summaryOf = (story, lang) => lang === "zh" && FATE_SUMMARIES[story.fate];
export const textOf = (step, lang) =>
  (lang === "zh" && own(SENTENCES, step.stage)?.(step.data)) || step.text;
