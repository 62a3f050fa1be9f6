"""A few lines of aliases can stand for gigabytes. They are refused without being expanded."""

import tracemalloc

import pytest

from openclaw import Config, ConfigError


def nested(levels, line, first="[x]", repeat=9):
    lines = (line.format(n=n, all=", ".join([f"*a{n - 1}"] * repeat)) for n in range(1, levels))
    return f"{{a0: &a0 {first}, {', '.join(lines)}}}"


BOMBS = {
    "lists": nested(10, "a{n}: &a{n} [{all}]"),
    "merges": nested(10, "a{n}: &a{n} {{<<: [{all}]}}", "{k: x}"),
    "long text": nested(5, "a{n}: &a{n} [{all}]", "x" * 5000),
    "a chain": nested(40, "a{n}: &a{n} {{<<: {all}}}", "{k: x}", repeat=1),
    "a merge of itself": "{a: &a {<<: *a}}",
}


@pytest.mark.parametrize("text", BOMBS.values(), ids=BOMBS)
@pytest.mark.parametrize("is_typed", [False, True])
def test_they_are_refused_in_a_file_and_on_the_command_line(config_of, text, is_typed):
    config = config_of(text)
    tracemalloc.start()
    try:
        with pytest.raises(ConfigError, match=":1: its values and aliases expand past"):
            Config.parse_value(text) if is_typed else config.value()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 2**21  # Expanding them up to the limit would take over ten times as much.


def test_a_variable_counts_wherever_an_alias_repeats_it(config_of):
    config = config_of("a: &x ${KEY}\nb: [*x]\n", KEY="value")
    assert config.value() == {"a": "value", "b": ["value"]}
    assert config.variables == {"KEY"}
