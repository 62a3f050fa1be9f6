"""Tool rights. A limit that cannot be expressed here is replaced by a stricter one."""

from typing import Any

from openclaw_migrate.config.section import ConfigSection, format_key
from openclaw_migrate.upstream.files import Json, as_dict, as_list

_EXEC_MODES = {
    "deny": ("deny", "off"),
    "allowlist": ("allowlist", "off"),
    "ask": ("allowlist", "on-miss"),
    "auto": ("allowlist", "on-miss"),
    "full": ("full", "off"),
}
_STRICTEST_FIRST = {"security": ("deny", "allowlist", "full"), "ask": ("always", "on-miss", "off")}
_OUR_DEFAULTS = {"security": "allowlist", "ask": "on-miss"}
_ALIASES = {"bash": "exec", "automations": "cron", "bundle-mcp": "group:mcp"}
SESSION_TOOLS = ["sessions_list", "sessions_history", "sessions_send"]
_GROUPS = {
    "group:fs": ["read", "write", "edit"],
    "group:runtime": ["exec", "process"],
    "group:sessions": [*SESSION_TOOLS, "sessions_spawn"],
}
# Upstream's lists for a sandboxed agent, unless `tools.sandbox.tools` has others.
_SANDBOX_ALLOWS = list(_GROUPS)
_SANDBOX_DENIES = ["canvas", "nodes", "cron"]
# Our tools that do what a denied one did.
_DENIED_WITH = {
    "memory_search": ["memory_query"],
    "write": ["memory_save"],
    "group:fs": ["memory_save"],
    "nodes": ["dispatch_multi_node_agent"],
    "group:plugins": ["group:mcp"],
    "group:openclaw": [
        f"group:{name}"
        for name in ("sessions", "memory", "web", "automation", "messaging", "nodes")
    ],
}


def translate(config: ConfigSection, approvals: Json) -> None:
    agents = list(config.each("agents.list"))
    general = config / "tools"
    for tools in (general, *(agent / "tools" for agent in agents)):
        _rename(tools)
        _widen_partial_limits(tools, general)
    by_agent = as_dict(approvals.get("agents"))
    for agent in agents or [config]:
        name = agent.get("id") or "main"
        rules = (approvals.get("defaults"), by_agent.get("*"), by_agent.get(name))
        _apply_approvals(agent / "tools", general, [*map(as_dict, rules)])
        sandbox = as_dict(config.get("agents.defaults.sandbox")) | as_dict(agent.get("sandbox"))
        _replace_sandbox(agent / "tools", general, sandbox)
    for tools in (general, *(agent / "tools" for agent in agents)):
        denied = [str(each).lower() for each in tools.items("deny")]
        implied = [ours for each in denied for ours in _DENIED_WITH.get(each, [])]
        deny(tools, implied, "adds our names for the same tools")
    if general.get("sessions.visibility") in ("self", "tree"):
        deny(general, SESSION_TOOLS, "denies the session tools, in place of sessions.visibility")


def _names(given: object) -> list[Any]:
    return [_ALIASES.get(str(each).lower(), each) for each in as_list(given)]


def deny(tools: ConfigSection, names: list[str], why: str) -> None:
    if names:
        denied = tools.items("deny")
        tools.put("deny", [*denied, *(n for n in dict.fromkeys(names) if n not in denied)], why)


def _rename(tools: ConfigSection) -> None:
    if tools.get("allow") and tools.get("alsoAllow"):
        tools.put("allow", tools.items("allow") + as_list(tools.pop("alsoAllow")))
    for name in ("allow", "deny"):
        if isinstance(tools.get(name), list):
            tools.put(name, _names(tools.get(name)))
    if tools.get("fs.workspaceOnly"):  # Here it always holds.
        tools.pop("fs.workspaceOnly")
    tools.move("exec.timeoutSeconds", "exec.timeoutSec")
    if mode := tools.pop("exec.mode"):
        security, ask = _EXEC_MODES.get(str(mode), _EXEC_MODES["deny"])
        tools.put("exec.security", security)
        tools.put("exec.ask", ask)


def _allow_only(tools: ConfigSection, names: list[str], why: str) -> None:
    if not names or "*" in names:
        return
    both = names
    if (allowed := tools.items("allow")) and "*" not in allowed:
        both = [each for each in _ungrouped(allowed) if each in _ungrouped(names)]
    if both:
        tools.put("allow", both, why)
    else:  # An empty list would allow all.
        deny(tools, ["*"], why)


def _ungrouped(names: list[Any]) -> list[Any]:
    return [each for name in names for each in _GROUPS.get(str(name), [name])]


def _partial_limits(tools: ConfigSection) -> list[ConfigSection]:
    return [*tools.each("byProvider"), *tools.each("toolsBySender"), tools / "subagents.tools"]


def _widen_partial_limits(tools: ConfigSection, general: ConfigSection) -> None:
    """Apply limits for one provider, one sender or sub-agents to every run."""
    limits = _partial_limits(tools)
    if tools is not general and tools.get("profile"):  # It replaces the general one.
        limits += _partial_limits(general)
    for limit in limits:
        why = f"takes in {format_key(limit.key)}, which cannot be applied to some runs alone"
        deny(tools, _names(limit.items("deny")), why)
        _allow_only(tools, _names(limit.items("allow")), why)
        if (profile := limit.get("profile")) not in (None, "full"):
            agree = (tools.get("profile") or general.get("profile")) in (None, "full", profile)
            tools.put("profile", profile if agree else "minimal", why)


def _exec(tools: ConfigSection, general: ConfigSection, name: str) -> Any:
    own = tools.get(f"exec.{name}")
    return general.get(f"exec.{name}") if own is None else own


def _tighten(
    tools: ConfigSection, general: ConfigSection, name: str, limit: object, why: str
) -> None:
    order = _STRICTEST_FIRST[name]
    now = _exec(tools, general, name) or _OUR_DEFAULTS[name]
    if limit in order and now in order and order.index(str(limit)) < order.index(now):
        tools.put(f"exec.{name}", limit, f"{limit}, {why}")


def _apply_approvals(tools: ConfigSection, general: ConfigSection, rules: list[Json]) -> None:
    """Merge in upstream's exec approvals, a second policy. The stricter of the two wins."""
    policy = {name: value for each in rules for name, value in each.items()}
    for name in _STRICTEST_FIRST:
        _tighten(tools, general, name, policy.get(name), "as in upstream's exec approvals")
    never_asks = (policy.get("security"), policy.get("ask")) == ("allowlist", "off")
    if never_asks and not _exec(tools, general, "ask"):
        tools.put("exec.ask", "off", "off, as in upstream's exec approvals")
    is_strict = _exec(tools, general, "strictInlineEval")
    if is_strict:
        _tighten(tools, general, "security", "allowlist", "in place of strictInlineEval")
    patterns = []
    for given in (entry for each in rules for entry in as_list(each.get("allowlist"))):
        entry = given if isinstance(given, dict) else {"pattern": given}
        pattern = str(entry.get("pattern") or "=")
        if is_strict or entry.get("argPattern") or pattern.startswith("="):
            why = "entries that limit arguments are left out, since ours allow any"
            tools.note_skip("exec.allowlist", why)
        else:
            patterns.append(pattern)
    if patterns:
        tools.put("exec.allowlist", list(dict.fromkeys(patterns)), "from upstream's exec approvals")


def _replace_sandbox(tools: ConfigSection, general: ConfigSection, sandbox: Json) -> None:
    is_sandboxed = sandbox.get("mode", "off") != "off"
    if is_sandboxed or _exec(tools, general, "host") in ("sandbox", "node"):
        why = "since upstream ran commands in a sandbox or on a node, and we run them right here"
        _tighten(tools, general, "security", "deny", why)
    if is_sandboxed:
        _apply_sandbox_lists(tools, general)
    if is_sandboxed and (access := sandbox.get("workspaceAccess")) != "rw":
        why = "denies the file tools that upstream's sandbox kept from the workspace"
        deny(tools, ["write", "edit"] if access == "ro" else ["group:fs"], why)


def _apply_sandbox_lists(tools: ConfigSection, general: ConfigSection) -> None:
    def given(name: str, default: list[str]) -> list[Any]:
        path = f"sandbox.tools.{name}"
        holder = next((each for each in (tools, general) if each.get(path) is not None), None)
        return _names(holder.items(path)) if holder else default

    why = "keeps to the tools that upstream's sandbox offered"
    allowed, more = given("allow", _SANDBOX_ALLOWS), given("alsoAllow", [])
    _allow_only(tools, allowed and allowed + more, why)
    deny(tools, given("deny", [] if allowed else _SANDBOX_DENIES), why)
