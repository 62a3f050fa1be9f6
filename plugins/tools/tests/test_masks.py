import pytest

KEY = "sk-a-real-key-123456"
REFUSED = "stands for a secret"


@pytest.fixture
async def dotenv(agent, claw):
    await agent.start(security="full", ask="off")
    agent.host.secrets.add(KEY)
    (file := claw.workspace / ".env").write_text(f"KEY={KEY}\nPORT=1\n")
    return file


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("write", {"path": ".env", "content": "KEY=[redacted]\nPORT=2\n"}),
        ("write", {"path": "copy", "content": "KEY=[redacted]\n"}),
        ("edit", {"path": ".env", "edits": [{"oldText": "PORT=1", "newText": "OLD=[redacted]"}]}),
        ("exec", {"command": "echo 'KEY=[redacted]' > .env"}),
    ],
)
async def test_a_mask_that_the_model_was_shown_is_not_written(agent, dotenv, tool, arguments):
    assert "KEY=[redacted]" in await agent.call("read", path=".env")

    assert REFUSED in await agent.call(tool, **arguments)

    assert dotenv.read_text() == f"KEY={KEY}\nPORT=1\n"
    assert not dotenv.with_name("copy").exists()


async def test_nor_does_another_conversation_write_it_over_a_secret(agent, dotenv):
    assert REFUSED in await agent.call("write", path=".env", content="KEY=[redacted]")
    await agent.call("edit", path=".env", edits=[{"oldText": "PORT=1", "newText": "PORT=2"}])
    assert dotenv.read_text() == f"KEY={KEY}\nPORT=2\n"


async def test_the_same_word_in_a_users_own_text_is_written(agent, dotenv):
    await agent.call("write", path="letter", content="Dear [redacted],")
    await agent.call("read", path="letter")
    await agent.call("write", path="letter", content="Dear [redacted] and [redacted],")
    assert dotenv.with_name("letter").read_text() == "Dear [redacted] and [redacted],"
