import json
import random
import re
from pathlib import Path

import pytest

import openclaw_canvas
from openclaw import ClawError
from openclaw_canvas.a2ui.messages import MAX_CHARS, parse_jsonl
from openclaw_canvas.a2ui.state import ScreenState

SKILL = (Path(openclaw_canvas.__file__).parent / "skills/canvas/SKILL.md").read_text("utf-8")
EXAMPLE = re.search(r"```jsonl\n(.*?)```", SKILL, re.DOTALL)[1]
BEGIN = {"beginRendering": {"surfaceId": "s", "root": "root"}}


def update(**components):
    placed = [{"id": id, "component": each} for id, each in components.items()]
    return {"surfaceUpdate": {"surfaceId": "s", "components": placed}}


def entries(values):
    kinds = {str: "valueString", int: "valueNumber", bool: "valueBoolean", dict: "valueMap"}
    return [
        {"key": key, kinds[type(value)]: entries(value) if isinstance(value, dict) else value}
        for key, value in values.items()
    ]


def data(values, **path):
    return {"dataModelUpdate": {"surfaceId": "s", "contents": entries(values), **path}}


def text(path):
    return {"Text": {"text": {"path": path}}}


def rows(component, path):
    return {"List": {"children": {"template": {"componentId": component, "dataBinding": path}}}}


def push(*messages, onto=None):
    jsonl = "\n".join(each if isinstance(each, str) else json.dumps(each) for each in messages)
    return (onto or ScreenState()).with_messages(parse_jsonl(jsonl), {})


def tree(state):
    return state.to_json()["surfaces"][0]["tree"]


def texts(state):
    return re.findall(r'"text": "(.*?)"', json.dumps(state.to_json()))


def test_the_skills_example_works_however_it_is_laid_out():
    messages = [json.loads(line) for line in EXAMPLE.splitlines()]
    state = push(EXAMPLE)
    assert texts(state) == ["Soup", "Salad"] and not state.notes()
    for variant in (
        "\ufeff" + EXAMPLE.replace("\n", "\r\n\r\n"),
        json.dumps(messages),
        "\n".join(json.dumps(each, indent=2) for each in reversed(messages)),
    ):
        assert push(variant).to_json() == state.to_json()


def test_an_update_at_a_path_keeps_its_neighbours_and_one_at_the_root_does_not():
    shape = update(root={"Row": {"children": ["a", "b"]}}, a=text("/u/a~1b"), b=text("u/n"))
    state = push(shape, data({"u": {"a/b": "Ann", "n": 1}}), BEGIN)
    assert texts(state := push(data({"n": 0}, path="u"), onto=state)) == ["Ann", "0"]
    assert texts(state := push(data({".": False}, path="/u/n"), onto=state)) == ["Ann", "false"]
    assert texts(push(data({"other": 1}), onto=state)) == ["", ""]


def test_a_path_with_a_literal_sets_a_first_value():
    first = {"Text": {"text": {"path": "/who", "literalString": "Guest"}}}
    state = push(update(root={"Row": {"children": ["a", "b"]}}, a=text("/who"), b=first), BEGIN)
    assert texts(state) == ["Guest", "Guest"]
    assert texts(push(data({"who": "Ann"}), onto=state)) == ["Ann", "Ann"]


def test_templates_nest_and_reach_both_the_item_and_the_root():
    shape = update(
        root=rows("team", "/teams"),
        team={"Column": {"children": ["name", "club", "people"]}},
        name=text("/name"),
        club=text("/club"),
        people=rows("person", "people"),
        person=text("."),
    )
    teams = {"10": {"name": "Red", "people": {"x": "Ann", "y": "Bo"}}, "2": {"name": "Blue"}}
    state = push(shape, data({"club": "FC", "name": "root's", "teams": teams}), BEGIN)
    assert texts(state) == ["Red", "FC", "Ann", "Bo", "Blue", "FC"]


def test_markdown_is_formatting_and_nothing_else():
    source = "**b** <img src=x onerror=a()> [l](javascript:a()) ![i](http://x.test) <http://x.test>"
    html = tree(push(update(root={"Text": {"text": source}}), BEGIN))["html"]
    assert set(re.findall(r"<(\w+)", html)) == {"p", "strong"}


def test_emphasis_holds_beside_cjk_punctuation():
    html = tree(push(update(root={"Text": {"text": "**天气：**晴"}}), BEGIN))["html"]
    assert "<strong>天气：</strong>晴" in html


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        ([""], "holds no message"),
        ([BEGIN, '{"deleteSurface":{"surfaceId":"s"}'], "starts on line 2 is not JSON"),
        (['{"deleteSurface":{"surfaceId":"\\ud800"}}'], "surrogate"),
        (["[" * 100_000], "nested too deeply"),
        (["x" * (MAX_CHARS + 1)], "send it in parts"),
        (["3"], "expected an object with surfaceUpdate"),
        ([{"createSurface": {"surfaceId": "s"}}], "createSurface is from A2UI 0.9"),
        ([BEGIN | data({})], "a message of its own"),
        ([update(root={"Buton": {}})], r"\[id='root'\].component: unknown key 'Buton'.*Button"),
        ([update(root={"Button": {"label": "Go"}})], "Keys: child, action, primary"),
        ([update(root={"Text": {}})], "component.Text.text: Field required"),
        ([update(root={"Text": {"text": "a", "usageHint": "big"}})], "'h1', 'h2'"),
        ([update(root={"Row": {"children": {}}})], "either explicitList or template"),
        ([update(root={"Slider": {"value": float("nan")}})], "finite"),
        ([update(root={"Slider": {"value": 1, "minValue": 200}})], "below maxValue"),
        ([BEGIN], "beginRendering names 'root', which no surfaceUpdate defines"),
        ([update(root={"Card": {"child": "titel"}}, title=text("a")), BEGIN], "'titel'.*title"),
        ([update(root={"Card": {"child": "a"}}, a={"Card": {"child": "root"}}), BEGIN], "a > root"),
        ([data({"a": 1}, path="/a" * 40)], "nested 32 deep"),
        (
            [{"beginRendering": {"surfaceId": f"{n}", "root": "r"}} for n in range(17)],
            "16 surfaces",
        ),
    ],
)
def test_a_fault_is_named(messages, said):
    with pytest.raises(ClawError, match=said):
        push(*messages)


def test_a_small_message_cannot_make_a_huge_tree():
    doubling = {f"n{n}": {"Row": {"children": [f"n{n + 1}"] * 2}} for n in range(30)}
    with pytest.raises(ClawError, match="over 2,000 components"):
        push(update(root={"Card": {"child": "n0"}}, n30=text("a"), **doubling), BEGIN)
    repeating = update(root={"Row": {"children": ["a"] * 100}}, a=text("/a"))
    with pytest.raises(ClawError, match="characters"):
        push(repeating, data({"a": "x" * 100_000}), BEGIN)


def test_what_will_not_show_is_pointed_out():
    shape = update(
        root={"Row": {"children": ["far", "icon", "blank"]}},
        far={"Image": {"url": "https://example.test/a.png"}},
        icon={"Icon": {"name": "unicorn"}},
        blank=text("/nmae"),
    )
    assert "until its beginRendering" in push(shape).notes()[0]
    state = push(shape, BEGIN)
    far, icon, blank = state.notes()
    assert "no network" in far and "accountCircle" in icon and "/nmae" in blank
    assert "example.test" not in str(state.to_json())


def test_inputs_take_only_what_they_offer():
    options = [{"label": each, "value": each} for each in "abc"]
    choice = {"selections": [], "options": options, "maxAllowedSelections": 2}
    state = push(update(root={"MultipleChoice": choice}), BEGIN)
    key = tree(state)["key"]
    assert tree(ScreenState.parse(state.with_input("s", key, ["a"]).dump()))["value"] == ["a"]
    for value in (["z"], ["a", "b", "c"], "a", True):
        with pytest.raises(ClawError, match="cannot take"):
            state.with_input("s", key, value)


def test_mangled_messages_are_drawn_or_refused_and_change_nothing_else():
    chance, state = random.Random(8), push(EXAMPLE)
    before, drawn = state.dump(), 0
    junk = [None, True, -1, 1e300, "", "root", "/", "/dishes", "²", [], {}, ["root"], {"path": "."}]

    def mangle(value):
        if chance.random() < 0.02:
            return chance.choice(junk)
        if isinstance(value, dict):
            return {key: mangle(each) for key, each in value.items()}
        return [mangle(each) for each in value] if isinstance(value, list) else value

    for _ in range(400):
        try:
            changed = push(*(mangle(json.loads(each)) for each in EXAMPLE.splitlines()), onto=state)
        except ClawError:
            continue
        drawn += 1
        assert ScreenState.parse(changed.dump()).to_json() == changed.to_json()
    assert 50 < drawn < 350 and state.dump() == before
