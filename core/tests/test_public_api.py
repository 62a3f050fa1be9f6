import inspect
import re

import pytest

import openclaw
from openclaw import Host, hookspecs

SPECS = {name: spec for name, spec in vars(hookspecs).items() if hasattr(spec, "kind")}


def test_every_public_name_can_be_imported():
    assert {"Host", "hookimpl"} < set(openclaw.__all__) < set(dir(openclaw))
    assert not [name for name in openclaw.__all__ if inspect.ismodule(getattr(openclaw, name))]
    assert not hasattr(openclaw, "NoSuchName")


@pytest.mark.parametrize("name", SPECS)
def test_a_hook_says_when_it_fires_how_it_merges_and_how_it_fails(name):
    rules = re.findall(r"^(Fires|Merge|Failure): \w", inspect.getdoc(SPECS[name]), re.MULTILINE)
    assert rules == ["Fires", "Merge", "Failure"]


def test_every_register_hook_has_a_registry(claw):
    kinds = {*vars(Host(env=claw.env).registry), "commands", "config"}
    hooks = {name for name, spec in SPECS.items() if spec.kind == "register"}
    assert hooks == {f"register_{kind}" for kind in kinds}
