"""What is left of a model's text for people, and that its chunks make no difference."""

import random

import pytest

from openclaw_agent.replies.filter import ReplyFilter

CALL = '<tool_call>{"name": "exec", "arguments": {"command": "ls"}}</tool_call>'
NOON = "It is noon."
WRAPPED = [
    "They want the time.</think>It is noon.",
    "They want a ` time.\n</think>\n\nIt is noon.",
    "<think>a</think>It is noon.</think>",
    "<final>It is noon.</final>",
    '<think>a</think>\n<FINAL model="x">\nIt is noon.\n</final>',
    "<thought>a</thought><reasoning>b</reasoning><mm:think>c</mm:think>It is noon.",
    "<seed:think>a</seed:think>It is noon.<seed:eos>",
    "[THINK]a[/THINK]It is noon.</s>",
    "◁think▷a◁/think▷It is noon.",
    "<think>a</think><answer>It is noon.</answer>",
    "<|begin_of_box|>It is noon.<|end_of_box|>",
    "<|START_THINKING|>a<|END_THINKING|><|START_RESPONSE|>It is noon.<|END_RESPONSE|>",
    "<|im_start|>assistant\nIt is noon.<|im_end|>\n<|im_start|>user\nThanks!<|im_end|>",
    "<|start_header_id|>assistant<|end_header_id|>\n\nIt is noon.<|eot_id|>",
    "<start_of_turn>model\nIt is noon.<end_of_turn><eos>",
    "<|channel>thought\na<channel|>It is noon.<turn|>",
    "It is<｜end▁of▁sentence｜>noon<|endoftext|>.",
    "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>"
    "It is noon.<|return|>",
    "[[reply_to_current]] It is noon.",
    "It [[ reply_to: 12 ]] is noon.[[audio_as_voice]]",
    "[[reply_to_current] It is noon.",
    "It is noon.\nMEDIA:./clock.png",
    f"It is noon.\n{CALL}\n<tool_response>made up</tool_response>",
    'It is noon.<tool_call>{"name": "exec", "argu',
]
PLAIN = [
    "Close it with </think> and go on.",
    "Put the answer between <final> and </final> tags.",
    "Qwen writes between <tool_call> and </tool_call> tags.",
    "if a <| b |> c, or x[[1]] < y[0], then <s>no</s> ~~yes~~",
    "MEDIA: the press was there",
    "See MEDIA:./a.png\n\n    MEDIA:./b.png",
    f"It wrote:\n\n    {CALL}",
    f"> {CALL}",
]
QUOTES = [
    "`{}`",
    "`` ` {} ``",
    "```{}```",
    "\n```\n{}\n```\n",
    "\n~~~xml\n{}\n~~~\n",
    "\n````md\n```\n{}\n```\n````\n",
    "\n1. ```\n   {}\n   ```\n",
    "\n```\n\n    ```\n{}\n```\n",
]


def read(chunks):
    """Return what a client is left with, and all else that was found."""
    reply, shown, was_withdrawn = ReplyFilter(), "", False
    for step, chunk in [*((reply.feed, each) for each in chunks), (reply.finish, "")]:
        text = step(chunk)
        if reply.lacked_opener and not was_withdrawn:
            shown, was_withdrawn = "", True
        shown += text
    answer = reply.answer
    return shown, answer.calls, answer.lines.media, answer.reply_to, reply.take_thoughts()


def cut(text, rng):
    cuts = sorted(rng.choices(range(len(text) + 1), k=rng.randrange(30)))
    return [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]


@pytest.mark.parametrize("text", WRAPPED)
def test_the_answer_alone_is_left(text):
    assert read([text])[0] == NOON
    assert read(text) == read([text])


@pytest.mark.parametrize("text", PLAIN)
def test_what_only_looks_like_markup_stays(text):
    assert read(text) == (text, [], [], None, "")


def test_a_token_after_code_goes_and_a_late_closer_voids_what_came_before():
    assert read("```\nx\n```<|im_end|>")[0] == "```\nx\n```"
    assert read(f"[[reply_to_current]]{CALL}\nMEDIA:a.png\n</think>Hi")[:4] == ("Hi", [], [], None)
    assert read("MEDIA:https://example.org/a.png")[:3] == ("https://example.org/a.png", [], [])


@pytest.mark.parametrize("seed", range(3))
def test_code_stays_as_it_is_and_orders_nothing(seed):
    rng = random.Random(seed)
    inner = [each for each in [*WRAPPED, CALL, "NO_REPLY", "MEDIA:./a.png"] if "`" not in each]
    for _ in range(300):
        quotes = rng.choices(QUOTES, k=3)
        parts = (
            q.format(rng.choice([each for each in inner if "\n" in q or "\n" not in each]))
            for q in quotes
        )
        text = f"See {' and '.join(parts)} there."

        assert read(cut(f"<final>{text}</final><|im_end|>", rng)) == (text, [], [], None, "")


@pytest.mark.parametrize("seed", range(5))
def test_where_a_reply_is_cut_into_chunks_changes_nothing(seed):
    rng = random.Random(seed)
    words = ["<think>", "</think>", "<thinking>", "</thinking>", "NO_REPLY", "NO", "<final>"]
    words += ["<tool_call>", "</tool_call>", "<function=f>", "[TOOL_CALLS]", "<tool_result>", CALL]
    words += ["<|start|>", "<|channel|>", "analysis", " to=f", "<|message|>", "<|end|>", "<s>"]
    words += ["<|im_start|>", "user", "assistant", "[[reply_to_current]", "MEDIA:", "a.png", "</s>"]
    plain = ["`", "```", "~~~", "\n", "\n", "\r\n", " ", "  " * 25, "<", "a", "猫", "> ", "\\"]
    plain += ["[", "]", "{", '"', "."]
    for _ in range(1500):
        text = "".join(rng.choices(words + plain * 2, k=rng.randrange(16)))
        assert read(cut(text, rng)) == read([text]), text
        text = "".join(rng.choices(plain, k=rng.randrange(16)))
        assert read(cut(text, rng))[0] == text.strip(), text
