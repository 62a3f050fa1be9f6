from zoneinfo import ZoneInfo

import pytest
from pydantic import Field, ValidationError

from openclaw import Config, Host, Settings
from openclaw_commons.per_agent import PerAgent, user_zone


class Retry(Settings):
    times: int = 1
    pause: int | None = 2


class Options(Settings):
    tags: tuple[str, ...] | None = None
    retry: Retry = Field(default_factory=Retry)


Agents = PerAgent[Options, Options]
DEFAULTS = {"tags": ["a"], "retry": {"times": 5, "pause": 9}}


def options_of(**entry):
    agents = Agents.model_validate({"defaults": DEFAULTS, "list": [{"id": " Work ", **entry}]})
    assert agents.of("other") == agents.of(None) == agents.defaults
    return agents.of("work")


def test_without_the_section_every_agent_has_the_defaults():
    assert Agents().of("main") == Options()


def test_a_list_is_replaced_and_a_section_is_merged():
    assert options_of(tags=[], retry={"times": 1}) == Options(tags=(), retry=Retry(pause=9))


def test_a_null_in_the_file_inherits(claw):
    listed = [{"id": "work", "tags": None, "retry": {"pause": None}}]
    claw.configure({"agents": {"defaults": DEFAULTS, "list": listed}})
    assert Config.read(Agents, env=claw.env).get(Agents).of("work") == Options(**DEFAULTS)


@pytest.mark.parametrize("entry", [{}, {"id": "a/b"}, {"id": "a", "tags": 1}])
def test_an_entry_is_checked(entry):
    with pytest.raises(ValidationError):
        Agents.model_validate({"list": [entry]})


def test_an_agent_may_have_a_time_zone_of_its_own(claw):
    listed = [{"id": "main"}, {"id": "work", "userTimezone": "Asia/Tokyo"}]
    claw.configure({"agents": {"defaults": {"userTimezone": "Europe/Oslo"}, "list": listed}})
    host = Host(env=claw.env)
    host.load_config()
    assert user_zone(host.config, "work") == ZoneInfo("Asia/Tokyo")
    assert user_zone(host.config, "main") == user_zone(host.config) == ZoneInfo("Europe/Oslo")
