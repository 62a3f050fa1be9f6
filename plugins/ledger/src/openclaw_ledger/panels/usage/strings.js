export const STRINGS = {
  en: {
    span: "Period",
    lastDays: "Last {days} days",
    reload: "Refresh",
    today: "Today",
    unattended: "Unattended",
    tokens: "Tokens",
    cost: "Cost",
    calls: "Calls",
    cached: "Cached",
    tokenCount: "{tokens} tokens",
    unknown: "unknown",
    priceUnknown: "price unknown",
    plusUnknown: "{cost} + unknown",
    unpriced:
      "{tokens} tokens have no known price, and are in no figure of cost. A model's cost in the config sets one.",
    chart: "By day",
    zone: "Days are counted in {zone}.",
    nothing: "Nothing was spent in this period.",
    others: "Others",
    none: "(none)",
    agents: "Agent",
    channels: "Channel",
    models: "Model",
    accounts: "Account",
    nodes: "Spent on a node",
    budgets: "Budgets today",
    spent: "Spent",
    resets: "They start afresh at {time}.",
    standIn: "{tokens} tokens of unknown price count at a stand-in price.",
    "scope.unattended": "Unattended work",
    "scope.gateway": "The gateway",
    "scope.agents": "Agent {name}",
    "scope.accounts": "Account {name}",
  },
  zh: {
    span: "时间范围",
    lastDays: "最近 {days} 天",
    reload: "刷新",
    today: "今天",
    unattended: "后台任务",
    tokens: "Token",
    cost: "费用",
    calls: "调用",
    cached: "缓存命中",
    tokenCount: "{tokens} token",
    unknown: "未知",
    priceUnknown: "价格未知",
    plusUnknown: "{cost} + 未知",
    unpriced: "有 {tokens} 个 token 价格未知，未计入费用。可在配置中为模型设置 cost。",
    chart: "每日用量",
    zone: "日期按 {zone} 时区计算。",
    nothing: "这段时间没有任何用量。",
    others: "其他",
    none: "（无）",
    agents: "智能体",
    channels: "渠道",
    models: "模型",
    accounts: "账户",
    nodes: "节点上的用量",
    budgets: "今日预算",
    spent: "已用完",
    resets: "预算将于 {time} 重置。",
    standIn: "其中 {tokens} 个价格未知的 token 按替代价格计入。",
    "scope.unattended": "后台任务",
    "scope.gateway": "整个网关",
    "scope.agents": "智能体 {name}",
    "scope.accounts": "账户 {name}",
  },
};

export function dollars(cost) {
  if (cost > 0 && cost < 0.0001) return "<$0.0001";
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: cost < 1 ? 4 : 2 };
  return `$${cost.toLocaleString("en", digits)}`;
}

export function priceOf({ cost, unpricedTokens }, t, unknown = "unknown") {
  if (cost == null) return unpricedTokens ? t(unknown) : "–";
  return unpricedTokens ? t("plusUnknown", { cost: dollars(cost) }) : dollars(cost);
}
