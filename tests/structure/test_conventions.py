"""The rules of CONTRIBUTING.md that ruff and the import contracts cannot check."""

import ast
import json
import re
import runpy
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = runpy.run_path(str(ROOT / "build_backend/workspace.py"))["members"](ROOT)
SQL = re.compile(
    r"\b(SELECT .*FROM|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|CREATE TABLE|PRAGMA )", re.S
)


@pytest.fixture(scope="module")
def modules():
    """The nodes of each source file's syntax tree, by the module's name."""
    found = {}
    for package in PACKAGES.values():
        for file in (source := package.folder / "src").rglob("*.py"):
            name = ".".join(file.relative_to(source).with_suffix("").parts)
            found[name.removesuffix(".__init__")] = list(ast.walk(ast.parse(file.read_bytes())))
    return found


def having(modules, pattern):
    """Return the modules that hold a string which matches."""
    return {
        name
        for name, nodes in modules.items()
        for node in nodes
        if isinstance(node, ast.Constant) and re.search(pattern, str(node.value))
    }


def test_no_modules_import_each_other(modules):
    def imported(nodes):
        for node in nodes:
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                yield inner if (inner := f"{node.module}.{alias.name}") in modules else node.module

    # Top-level `openclaw` only names what the modules behind it define.
    graph = {name: set(imported(nodes)) - {name, "openclaw"} for name, nodes in modules.items()}
    assert "openclaw_agent.turn.loop" in TopologicalSorter(graph).static_order()


def test_sql_is_only_in_stores(modules):
    others = {name for name in having(modules, SQL) if not re.search(r"store$|\.stores\b", name)}
    assert others == {"openclaw_commons.database", "openclaw_commons.versions"}


def test_our_own_code_is_never_named_by_a_string_that_mypy_cannot_check(modules):
    assert not having(modules, r"^openclaw[\w.]*:\w+$|^(\.\w+)+:\w*$")


def test_an_entry_module_imports_none_of_the_modules_behind_it():
    entries = [each.module for each in PACKAGES.values() if each.project.get("entry-points")]
    entries.remove("openclaw_testkit")  # Its entry point is pytest's.
    script = f"import json, sys, {', '.join(entries)}; print(json.dumps(list(sys.modules)))"

    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script]))

    assert {name for name in loaded if name.startswith("openclaw_")} == set(entries)


def test_every_package_is_in_the_overview():
    overview = (ROOT / "plugins/README.md").read_text(encoding="utf-8")
    folders = (each.folder for each in PACKAGES.values() if each.folder.parent != ROOT)
    assert not [folder.name for folder in folders if f"`{folder.name}`" not in overview]
