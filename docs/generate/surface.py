"""Guards the promise that a program written against a release keeps working.

surface.txt has a line for each thing that a program can rely on, with its parts. `--check` fails
if anything there is gone, or if something new is not there yet. Without it, what is new is added.
Nothing is ever taken out.
"""

import dataclasses
import inspect
import re
import sys
from abc import ABC
from itertools import chain
from pathlib import Path

from facts import HOOKS, config_keys, load, public_modules, public_names
from pydantic import BaseModel

from openclaw_gateway.codegen.schema import json_schema

SNAPSHOT = Path(__file__).with_name("surface.txt")
HOST_METHODS = {
    "events": "publish subscribe",
    "hooks": "chain first guard implemented notify veto",
    "plugins": "check_required fail implementations is_required",
    "secrets": "add redact",
    "services": "get",
    "tasks": "spawn supervise",
}
"""What plugins call on the parts of a host, whose classes have no public names."""


def parameters(function):
    """Those after `*` are given by name, so their order is free."""
    in_order, by_name = [], []
    for each in inspect.signature(function).parameters.values():
        if each.name not in ("self", "cls"):
            is_rest = each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            part = marked(each.name, each.default is each.empty and not is_rest)
            (by_name if each.kind >= each.KEYWORD_ONLY else in_order).append(part)
    return [*in_order, "*", *by_name] if by_name else in_order


def marked(name, is_required):
    """What must be given is marked with `!`."""
    return f"{name}!" if is_required else name


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("openclaw")]
    if issubclass(kind, BaseModel):
        fields = kind.model_fields.items()
        yield name, ["*", *(marked(key, each.is_required()) for key, each in fields)]
    elif dataclasses.is_dataclass(kind) or hasattr(kind, "_fields"):
        yield name, parameters(kind)
    else:
        own = inspect.isfunction(kind.__init__) and kind.__init__.__module__.startswith("openclaw")
        yield name, parameters(kind.__init__) if own else []
    if ABC in kind.__mro__:
        to_write = sorted(kind.__abstractmethods__)
        yield f"{name} (subclass)", ["*", *(marked(each, True) for each in to_write)]
    for base in (each for each in ours if each is kind or not issubclass(each, BaseModel)):
        for member, value in vars(base).items():
            if member[0] == "_" or member.startswith(("model_", "test_")):
                continue
            value = getattr(value, "__func__", value)
            if inspect.isfunction(value):
                yield f"{name}.{member}", parameters(value)
            elif hasattr(value, "__get__") and not hasattr(kind, "_fields"):
                yield f"{name}.{member}", []


def host_parts(host):
    for subject, holder in (("host", host), ("host.registry", host.registry)):
        yield f"python {subject}", ["*", *sorted(name for name in vars(holder) if name[0] != "_")]
    for part, methods in HOST_METHODS.items():
        for name in methods.split():
            yield f"python host.{part}.{name}", parameters(getattr(getattr(host, part), name))


def surface(product):
    for module in chain(*public_modules().values()):
        for name, value in public_names(module).items():
            full = f"python {module}.{name}"
            if inspect.isclass(value):
                yield from members(full, value)
            else:
                yield full, parameters(value) if inspect.isfunction(value) else []
    yield from host_parts(product.host)
    for name, spec in HOOKS.items():
        yield f"hook {name} ({spec.kind})", list(inspect.signature(spec).parameters)
    for words, command in product.commands.items():
        options = (each for p in command.params for each in (*p.opts, *p.secondary_opts))
        yield f"command {words}", [each for each in options if each.startswith("-")]
    sections = {}
    for model in product.settings.values():
        for key, _, _ in config_keys(model):
            section, _, last = key.rpartition(".")
            sections.setdefault(section or ".", set()).add(last)
    yield from ((f"config {section}", sorted(keys)) for section, keys in sections.items())
    schema = json_schema(product.host)

    def fields(shape, *, is_input):
        shape = schema["$defs"].get(shape.get("$ref", "").rpartition("/")[2], shape)
        needed = shape.get("required", ()) if is_input else ()
        return [marked(key, key in needed) for key in shape.get("properties", ())]

    for name, method in schema["methods"].items():
        yield f"method {name}", fields(method["params"], is_input=True)
        yield f"method {name} result", fields(method["result"], is_input=False)
    yield from (
        (f"event {name}", fields(each, is_input=False)) for name, each in schema["events"].items()
    )
    yield from ((f"route {name}", []) for name in product.host.registry.routes)
    for name, each in product.host.registry.tools.items():
        yield f"tool {name}", fields(each.parameters, is_input=True)


def positional(parts):
    return parts[: parts.index("*")] if "*" in parts else parts


def breaks(before, now):
    for subject, old in before.items():
        if subject not in now:
            yield f"{subject} is gone"
            continue
        was, is_now = ([part.rstrip("!") for part in each] for each in (old, now[subject]))
        yield from (f"{subject} has lost {part}" for part in was if part not in (*is_now, "*"))
        needed = (part for part in now[subject] if part.endswith("!") and part not in old)
        yield from (f"{subject} now requires {part[:-1]}" for part in needed)
        kept = [part for part in positional(was) if part in is_now]
        if subject.startswith("python") and kept != positional(is_now)[: len(kept)]:
            yield f"{subject} has changed its order"


def main(snapshot):
    lines = snapshot.read_text(encoding="utf-8").splitlines() if snapshot.exists() else []
    before = {
        found[1]: found[2].split()
        for line in lines
        if (found := re.fullmatch(r"(.*):((?: \S+)*)", line))
    }
    now = dict(surface(load()))
    if broken := list(breaks(before, now)):
        return "This would break programs that work today:\n" + "\n".join(broken)
    if "--check" in sys.argv:
        new = [subject for subject, parts in now.items() if before.get(subject) != parts]
        advice = f"Public for good, if you run python docs/generate/surface.py: {', '.join(new)}"
        return advice if new else 0
    lines = (" ".join([f"{subject}:", *parts]) for subject, parts in sorted(now.items()))
    snapshot.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main(next((Path(each) for each in sys.argv[1:] if each != "--check"), SNAPSHOT)))
