"""Setting a key changes that value and nothing else, whatever the file's style."""

import copy
import itertools
import json
import random

import pytest
from ruamel.yaml import YAML

from openclaw import ConfigError

SCALARS = {
    "plain": "plain",
    "two words": "two words",
    "'it''s # so'": "it's # so",
    '"${KEY}"': "${KEY}",
    '"a\\nb"': "a\nb",
    "café猫🙂": "café猫🙂",
    "12": 12,
    "0.70": 0.7,
    "true": True,
    "~": None,
    "": None,
}
VALUES = [
    *("word", "", "007", "+15550100", "true", "null", "a: b", "# no", "${KEY}", "é\n\t🙂\x85 "),
    *("//path", 0, -5, 1.5, 1e-07, False, None, [], {}, [1, "two", {"k": [3]}], {"a": {"b.c": 1}}),
]


class Author:
    """Writes a random file, and the data that it means."""

    def __init__(self, rng):
        self.rng = rng
        self.numbers = itertools.count()

    def comment(self):
        return f"  # note {next(self.numbers)}: [x]" if self.rng.random() < 0.4 else ""

    def flow(self, depth, indent):
        rng = self.rng
        if depth == 0 or rng.random() < 0.5:
            return rng.choice([pair for pair in SCALARS.items() if pair[0]])
        items = [self.flow(depth - 1, indent) for _ in range(rng.randrange(3))]
        gap = rng.choice(["", " ", f"{self.comment()}\n{indent}  "])
        last = rng.choice(["", "," * bool(items)]) + gap
        if rng.random() < 0.5:
            return f"[{gap}{f',{gap}'.join(t for t, _ in items)}{last}]", [v for _, v in items]
        named = {f"f{n}": rng.choice([item, item, ("", None)]) for n, item in enumerate(items)}
        body = f", {gap}".join(f"{name}: {text}" for name, (text, _) in named.items())
        return f"{{{gap}{body}{last}}}", {name: value for name, (_, value) in named.items()}

    def block(self, depth, indent, *, is_list=False):
        rng, text, data = self.rng, "", {}
        for number in range(rng.randint(1, 3)):
            text += rng.choice(["", "", "\n", f"{indent}# above {next(self.numbers)}\n"])
            text += f"{indent}-" if is_list else f"{indent}k{number}:"
            deeper = indent + " " * rng.choice([2, 4])
            style = rng.choice(["scalar", "flow", "lines", *["mapping", "list"] * bool(depth)])
            if style == "lines":
                header, value = rng.choice([("|", "a\n# b\n"), (">-", "a # b")])
                body = f" {header}\n{deeper}a\n{deeper}# b\n"
            elif style in ("scalar", "flow"):
                pair = self.flow(2, deeper) if style == "flow" else rng.choice([*SCALARS.items()])
                body, value = f" {pair[0]}".rstrip() + f"{self.comment()}\n", pair[1]
            else:
                if style == "list" and not is_list:
                    deeper = rng.choice([indent, deeper])
                body, value = self.block(depth - 1, deeper, is_list=style == "list")
                if is_list and body.startswith(f"{deeper}k"):
                    body = body[len(indent) + 1 :]
                else:
                    body = f"{self.comment()}\n{body}"
            text += body
            data[f"k{number}"] = value
        return text, list(data.values()) if is_list else data


def choose_key(rng, data):
    """Return an existing key, or one that is new in a mapping, a list or an empty value."""
    key = []
    while isinstance(data, dict | list):
        if not data or rng.random() < 0.25:
            new = "new" if isinstance(data, dict) else len(data)
            return [*key, new, *rng.choice([[], ["deep"]])], True
        key.append(rng.choice(list(data) if isinstance(data, dict) else range(len(data))))
        data = data[key[-1]]
        if rng.random() < 0.15:
            break
    if data is None and rng.random() < 0.5:
        return [*key, "inside"], True
    return key, not isinstance(data, dict | list)


def assigned(data, key, value):
    if not key:
        return value
    head, rest = key[0], key[1:]
    if isinstance(head, int):
        return [*data[:head], assigned([*data, None][head], rest, value), *data[head + 1 :]]
    return {**(data or {}), head: assigned((data or {}).get(head), rest, value)}


def notes(text):
    return [line[line.index(m) :] for line in text.splitlines() for m in MARKS if m in line]


MARKS = ("# note", "# above")


@pytest.mark.parametrize("seed", range(8))
def test_only_the_value_changes(claw, config_of, seed):
    rng = random.Random(seed)
    for _ in range(40):
        text, data = Author(rng).block(2, "")
        text = rng.choice(["", "---\n"]) + text + rng.choice(["", "# above the end"])
        bom, newline = rng.choice(["", "\ufeff"]), rng.choice(["\n", "\r\n"])
        before = bom + text.replace("\n", newline)
        assert YAML(typ="safe", pure=True).load(text) == data
        key, keeps_notes = choose_key(rng, data)
        value = copy.deepcopy(rng.choice(VALUES))
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)[1:]
        case = f"{dotted} = {json.dumps(value)} in\n{text}"

        try:
            config_of(before).set({dotted: value})
        except ConfigError as error:
            pytest.fail(f"{error}\n{case}")

        after = claw.paths.config.read_bytes().decode()
        assert YAML(typ="safe", pure=True).load(after) == assigned(data, key, value), case
        assert after.startswith("\ufeff") == bool(bom), case
        assert after.count("\n") == after.count(newline), case
        if keeps_notes:  # A replaced collection takes the comments inside it along.
            assert notes(after) == notes(before), case
            gone = [line for line in before.splitlines() if line not in after.splitlines()]
            assert len(gone) <= 3, case  # The longest scalar has three lines.


@pytest.mark.parametrize(
    ("before", "key", "after"),
    [
        ("", "a.b", "a:\n  b: 9\n"),
        ("# only a note", "a", "# only a note\na: 9\n"),
        ("---\n# note\n", "a", "---\n# note\na: 9\n"),
        ("a:   1   # note\nb: ${KEY}\n", "a", "a:   9   # note\nb: ${KEY}\n"),
        ("a:\n    b: 007\n\n# c\nc: 1", "a.d", "a:\n    b: 007\n    d: 9\n\n# c\nc: 1"),
        ('{"a": {"b": 1}}', "a.c", '{"a": {"b": 1, c: 9}}'),
        ("a: {}\n", 'a["gpt-4.1"]', "a: {gpt-4.1: 9}\n"),
        ("a:\n- 1\n", "a.1", "a:\n- 1\n- 9\n"),
    ],
)
def test_the_exact_text(claw, config_of, before, key, after):
    config_of(before).set({key: 9})
    assert claw.paths.config.read_text() == after


@pytest.mark.parametrize(
    ("before", "key"),
    [("a: &x {b: 1}\nc: *x\n", "c.b"), ("a: 1\n", "a.b"), ("a: [1]\n", "a[5]"), ("a: 1\n", "")],
)
def test_what_cannot_be_set_alone_is_refused(claw, config_of, before, key):
    with pytest.raises(ConfigError):
        config_of(before).set({key: 9})
    assert claw.paths.config.read_text() == before


def removed(data, key):
    rest = copy.copy(data)
    if key[1:]:
        rest[key[0]] = removed(data[key[0]], key[1:])
    else:
        del rest[key[0]]
    return rest


@pytest.mark.parametrize("seed", range(8))
def test_only_the_key_is_removed(claw, config_of, seed):
    rng = random.Random(seed)
    for _ in range(40):
        text, data = Author(rng).block(2, "")
        key, _ = choose_key(rng, data)
        try:
            wanted = removed(data, key)
        except (LookupError, TypeError):
            continue
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)[1:]

        try:
            config_of(text.replace("\n", rng.choice(["\n", "\r\n"]))).unset(dotted)
        except ConfigError as error:
            pytest.fail(f"{error}\n{text}")

        after = claw.paths.config.read_text(encoding="utf-8")
        assert YAML(typ="safe", pure=True).load(after) == wanted, f"{dotted} in\n{text}"


@pytest.mark.parametrize(
    ("before", "key", "after"),
    [
        ("# one\na: 1  # of a\n# two\nb: 2\n", "a", "# one\n# two\nb: 2\n"),
        ("# mine\na: 1\n", "a", "# mine\n{}\n"),
        ("a: [1, 2, 3]  # ids\n", "a[1]", "a: [1, 3]  # ids\n"),
        ("a: {b: 1, c: 2}\n", "a.c", "a: {b: 1}\n"),
        ("a:\n  - 1\n", "a[0]", "a: []\n"),
        ("a:\n  - b: 1\n    c: 2\n", "a[0].b", "a:\n  - c: 2\n"),
        ("a: &x [1]\nb: *x\nc: 1\n", "b", "a: &x [1]\nc: 1\n"),
    ],
)
def test_the_exact_text_after_a_removal(claw, config_of, before, key, after):
    config_of(before).unset(key)
    assert claw.paths.config.read_text() == after


@pytest.mark.parametrize("key", ["a", "c.b", "d.b", "missing", "a.b.c", ""])
def test_what_cannot_be_removed_alone_is_refused(claw, config_of, key):
    before = "a: &x {b: 1}\nc: *x\nd: {<<: *x}\n"
    with pytest.raises(ConfigError):
        config_of(before).unset(key)
    assert claw.paths.config.read_text() == before
