"""The source of a public name, without its bodies and its private members."""

import ast
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@cache
def read(module):
    """Return a module's lines and its tree."""
    text = Path(find_spec(module).origin).read_text(encoding="utf-8")
    return text.splitlines(), ast.parse(text)


def statements(body):
    """Look into `with lazy_imports`, and into the first branch of an `if`."""
    for node in body:
        yield from statements(node.body) if isinstance(node, ast.If | ast.With) else [node]


def name_of(node):
    """Return the name that a statement defines, if it defines one."""
    match node:
        case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
            return node.name
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return name
    return None


def defined_in(module):
    return set(filter(None, map(name_of, statements(read(module)[1].body))))


def locate(module, name):
    """Follow imports to the module that defines a name, and return it with the name there."""
    if name in defined_in(module):
        return module, name
    for node in statements(read(module)[1].body):
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if name == (alias.asname or alias.name):
                return locate(node.module, alias.name)
    raise LookupError(f"{module} neither defines nor imports {name}")


def stubs(module, names):
    """Return the definitions of these names, in the order of their file."""
    lines, tree = read(module)
    return "\n\n".join(_definitions(lines, list(statements(tree.body)), names.__contains__))


def _definitions(lines, body, is_wanted):
    for node, following in zip(body, [*body[1:], None], strict=True):
        if not ((name := name_of(node)) and is_wanted(name)):
            continue
        if isinstance(node, ast.ClassDef):
            members = list(_definitions(lines, node.body, _is_public_member))
            spaced = (
                f"\n{each}" if re.match(r" *(@|def |async )", each) else each for each in members
            )
            yield "\n".join([_head(lines, node, is_whole=not members), *spaced])
        elif isinstance(node, FUNCTIONS):
            attributes = [_text(lines, each) for each in node.body if _sets_attribute(node, each)]
            yield "\n".join([_head(lines, node, is_whole=not attributes), *attributes])
        else:
            yield _text(lines, node, following if _is_docstring(following) else None)


def _text(lines, first, last=None):
    return "\n".join(lines[first.lineno - 1 : (last or first).end_lineno])


def _sets_attribute(function, node):
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign)
    is_public = is_assignment and re.match(r"self\.[a-z]", ast.unparse(node))
    return function.name == "__init__" and is_public


def _head(lines, node, *, is_whole):
    """Return the decorators, the signature and the docstring."""
    start, first = _first_line(node), node.body[0]
    if _is_docstring(first):
        return "\n".join(lines[start - 1 : first.end_lineno])
    if lines[first.lineno - 1][: first.col_offset].strip():  # As in `def f(): ...`.
        return "\n".join(lines[start - 1 : first.lineno])
    head = lines[start - 1 : _first_line(first) - 1]
    code = (line.partition("  #")[0] for line in head if line.strip()[:1] not in ("", "#"))
    return "\n".join(code) + (" ..." if is_whole else "")


def _first_line(node):
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])


def _is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def _is_public_member(name):
    is_special = name in ("__init__", "__call__", "__getitem__", "__iter__")
    return is_special or not (name.startswith(("_", "test_")) or name == "model_config")
