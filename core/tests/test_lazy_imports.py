import builtins
import sys
from importlib import import_module

import pytest

from openclaw import resolve_lazy


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Make a package whose `__init__` has these lines in a lazy block."""

    def make(*lines, export=False):
        (tmp_path / "idle").mkdir()
        (tmp_path / "idle/heavy.py").write_text("LIMIT = 3\ndef double(n): return 2 * n")
        start = f"from openclaw import lazy_imports\nwith lazy_imports(export={export}):"
        (tmp_path / "idle/__init__.py").write_text("\n    ".join([start, *lines]))
        monkeypatch.syspath_prepend(tmp_path)
        return import_module("idle")

    yield make
    for name in ("idle", "idle.heavy"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("line", "use"),
    [
        ("from idle import heavy", lambda idle: idle.heavy.LIMIT * 2),
        ("from idle.heavy import double", lambda idle: idle.double(3)),
        ("from idle.heavy import LIMIT as most", lambda idle: resolve_lazy(idle.most) * 2),
    ],
)
def test_a_module_is_imported_only_when_it_is_used(package, line, use):
    idle = package(line)
    assert "idle.heavy" not in sys.modules
    assert use(idle) == 6


def test_exported_names_are_the_real_objects(package):
    idle = package("from idle.heavy import LIMIT, double", export=True)
    assert idle.__all__ == ["LIMIT", "double"] and "idle.heavy" not in sys.modules
    assert idle.LIMIT == 3 and idle.double is sys.modules["idle.heavy"].double


def test_a_missing_name_fails_at_its_use(package):
    idle = package("from idle.heavy import triple")
    with pytest.raises(ImportError, match="triple"):
        idle.triple(1)


@pytest.mark.parametrize("line", ["import idle.heavy", "from . import heavy"])
def test_other_forms_are_refused_and_importing_goes_on_as_before(package, line):
    usual = builtins.__import__
    with pytest.raises(ImportError, match="from package import name"):
        package(line)
    assert builtins.__import__ is usual
