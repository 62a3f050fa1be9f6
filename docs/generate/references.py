"""Writes docs/reference/ from the code: `python references.py`, or with `--check` only compares."""

import inspect
import re
import sys
import tomllib
from collections import defaultdict
from functools import cache

import stubs
from facts import HOOKS, ROOT, config_keys, load, public_modules, public_names, type_in_words

from openclaw_gateway.codegen.schema import json_schema

NOTICE = "<!-- Written by docs/generate/references.py. Change the code, then run that. -->"
TOPICS = {
    "base": "Values",
    "dispatch": "Hook calls",
    "plugin": "Plugins",
    "rpc": "Methods and routes",
}
INTRODUCTIONS = {
    "api": (
        "# Public names",
        "Import each of these from `openclaw` itself. A plugin may also import "
        "[the `api` modules of other plugins](plugin-apis.md) and [commons](commons.md), and its "
        "tests [the test kit](testkit.md). The rest is private, and may change in any release.",
    ),
    "plugin-apis": (
        "# What plugins offer to plugins",
        "Declare a plugin's package as a dependency, and you may import its `api` module.",
    ),
    "commons": (
        "# Commons",
        "Code that several plugins need. Declare `openclaw-commons` as a dependency to use it.",
    ),
    "testkit": (
        "# The test kit's names",
        "[Testing a plugin](../testing.md) has the fixtures, and shows these in use.",
    ),
}


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def first_paragraph(text):
    return " ".join(text.split("\n\n")[0].split())


@cache
def manual_pages():
    """Return each plugin's page of the manual: the first one that its README names."""
    pages = {"core": "configuration.md"}
    for file in ROOT.glob("*/*/pyproject.toml"):
        project = tomllib.loads(file.read_text(encoding="utf-8")).get("project", {})
        for plugin in project.get("entry-points", {}).get("openclaw", ()):
            readme = file.with_name("README.md").read_text(encoding="utf-8")
            pages[plugin] = re.search(r"docs/([\w-]+\.md)", readme)[1]
    return pages


def plugin_link(plugin):
    return f"[{plugin}](../{manual_pages()[plugin]})"


def rules_of(spec):
    found = re.findall(r"(?ms)^(Fires|Merge|Failure): (.*?)(?=^\w+: |\Z)", inspect.getdoc(spec))
    return [f"- **{label}:** {' '.join(text.split())}" for label, text in found]


def hooks():
    usual = rules_of(HOOKS["register_channels"])
    registers = {name: spec for name, spec in HOOKS.items() if spec.kind == "register"}
    yield "# Hooks"
    yield (
        "[Plugins](../plugins.md) explains the kinds, and the order in which plugins are called. "
        "The types are among [the public names](api.md)."
    )
    yield "## Registering"
    yield "Unless a hook says otherwise:"
    yield "\n".join(usual)
    for name, spec in registers.items():
        yield from hook(name, spec, unsaid=usual)
    yield "## While it runs"
    for name, spec in HOOKS.items():
        if name not in registers:
            yield from hook(name, spec)


def hook(name, spec, unsaid=()):
    signature = re.sub("['\"]", "", str(inspect.signature(spec)))
    yield f"### `{name}`"
    yield f"*{spec.kind}* `{signature}`"
    yield inspect.getdoc(spec).partition("Fires:")[0].strip()
    if rules := [rule for rule in rules_of(spec) if rule not in unsaid]:
        yield "\n".join(rules)


def config(product):
    facts, readers = {}, defaultdict(dict)
    for plugin, model in product.settings.items():
        for key, kind, default in config_keys(model):
            facts.setdefault(key, (kind, default))
            readers[key][plugin] = plugin_link(plugin)
    sections = defaultdict(list)
    for key, (kind, default) in sorted(facts.items()):
        is_override = ".list[]." in key and key.replace(".list[].", ".defaults.") in facts
        has_rows_below = any(other.startswith((f"{key}.", f"{key}[].")) for other in facts)
        if not is_override and not (kind in ("map", "list of map") and has_rows_below):
            row = (f"`{key}`", kind, default, ", ".join(readers[key].values()))
            sections[section_of(key)].append(row)
    yield "# Config keys"
    yield (
        "[Configuration](../configuration.md) explains the file. The last column leads to the "
        "manual of the plugin that reads a key. Two kinds of repeats are left out: an entry of "
        "`agents.list` can override keys of `agents.defaults`, and an entry of a channel's "
        "`accounts` can override that channel's keys."
    )
    for section, rows in sections.items():
        yield f"## `{section}`"
        yield table(("Key", "Type", "Default", "Read by"), rows)


def section_of(key):
    """Each channel has a section of its own, since they have so many keys."""
    parts = key.replace("[]", "").split(".")
    return ".".join(parts[: 2 if parts[0] == "channels" else 1])


def protocol(product):
    schema, methods = json_schema(product.host), product.host.registry.methods
    definitions = schema["$defs"]

    def link(word):
        return f"[{word[0]}](#{word[0].lower()})" if word[0] in definitions else word[0]

    def linked(shape):
        return re.sub(r"(?<![`\w])\w+(?![`\w])", link, type_in_words(shape, definitions))

    def row(name, about):
        return (
            f"`{name}`",
            plugin_link(methods.owners.get(name, "gateway")),
            (about["scope"] or about["role"]).removeprefix("operator."),
            "yes" if name not in methods or methods[name].for_accounts else "",
            linked(about["params"]),
            linked(about["result"]),
        )

    yield "# Methods and events"
    yield "[The protocol](../protocol.md) has the rules. `claw protocol schema` prints all this."
    yield "## Methods"
    head = ("Method", "Plugin", "Scope or role", "Open to accounts", "Params", "Result")
    yield table(head, [row(name, about) for name, about in schema["methods"].items()])
    yield "## Events"
    events = [(f"`{name}`", linked(shape)) for name, shape in schema["events"].items()]
    yield table(("Event", "Payload"), events)
    yield "## Types"
    yield "A field with `?` may be left out."
    for name, shape in sorted(definitions.items()):
        if "properties" not in shape:
            continue
        yield f"### {name}"
        if about := shape.get("description"):
            yield first_paragraph(about)
        fields = [
            f"`{key}{'' if key in shape.get('required', ()) else '?'}` {linked(each)}"
            for key, each in shape["properties"].items()
        ]
        yield "; ".join(fields) or "It has no fields."


def names(page, modules):
    sections, shown = defaultdict(lambda: defaultdict(set)), set()
    for module in modules:
        for home, name in {stubs.locate(module, each) for each in public_names(module)} - shown:
            shown.add((home, name))
            sections[topic_of(home) if module == "openclaw" else f"`{module}`"][home].add(name)
    yield from INTRODUCTIONS[page]
    yield "<!-- fmt:off -->"
    for title, homes in sorted(sections.items()):
        code = "\n\n".join(stubs.stubs(home, homes[home]) for home in sorted(homes))
        yield f"## {title}"
        yield f"```pyi\n{code}\n```"


def topic_of(home):
    """`openclaw` is one namespace, so the files behind it stand for topics."""
    file = home.replace(".contracts.", ".").split(".")[1]
    return TOPICS.get(file, file.title())


def main():
    product, stale = load(), []
    pages = {"hooks": hooks(), "config": config(product), "protocol": protocol(product)}
    pages |= {page: names(page, modules) for page, modules in public_modules().items()}
    for page, paragraphs in pages.items():
        file = ROOT / f"docs/reference/{page}.md"
        text = "\n\n".join([NOTICE, *paragraphs]) + "\n"
        if "--check" not in sys.argv:
            file.write_text(text, encoding="utf-8")
        elif not file.exists() or file.read_text(encoding="utf-8") != text:
            stale.append(file.name)
    return f"Out of date: {', '.join(stale)}. Run docs/generate/references.py" if stale else 0


if __name__ == "__main__":
    sys.exit(main())
