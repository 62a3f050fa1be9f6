import { h, htm } from "./preact.js";

export * from "./preact.js";

export const html = htm.bind(h);

export const query = new URLSearchParams(location.search);
export const lang = /^zh/i.test(query.get("lang") ?? navigator.language) ? "zh" : "en";

export const texts = {
  en: {
    canvas: "Canvas",
    page: "Page",
    a2ui: "Interface",
    empty: "Nothing to show yet",
    hint: "Ask your agent for a page, a chart or a form.",
    offline: "Not connected. Trying again…",
    ended: "This link has expired. Open the canvas again.",
    readOnly: "This device may only look.",
    sent: "Sent",
    failed: "That did not work: ",
    close: "Close",
    details: "Details",
    filter: "Filter",
    choices: "Choices",
    value: "Value",
    date: "Date",
    time: "Time",
    "datetime-local": "Date and time",
    invalid: "Check the format.",
    notLoaded: "Not loaded: it is not in the canvas folder",
  },
  zh: {
    canvas: "画布",
    page: "页面",
    a2ui: "界面",
    empty: "暂无内容",
    hint: "可以让智能体做一个页面、图表或表单。",
    offline: "连接已断开，正在重试…",
    ended: "此链接已过期，请重新打开画布。",
    readOnly: "此设备仅可查看。",
    sent: "已发送",
    failed: "操作失败：",
    close: "关闭",
    details: "详情",
    filter: "筛选",
    choices: "选项",
    value: "数值",
    date: "日期",
    time: "时间",
    "datetime-local": "日期和时间",
    invalid: "格式不正确。",
    notLoaded: "未加载：画布文件夹中没有此文件",
  },
}[lang];
