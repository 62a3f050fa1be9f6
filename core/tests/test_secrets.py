import pytest

from openclaw import Host


def test_a_renewed_secret_keeps_only_its_last_two_values(claw):
    secrets = Host(env=claw.env).secrets
    secrets.add("a-lasting-key")

    for number in (1, 2, 3, 3):
        secrets.add(f"hourly-token-{number}", slot="sign-in")

    text = "a-lasting-key hourly-token-1 hourly-token-2 hourly-token-3"
    assert secrets.redact(text) == "[redacted] hourly-token-1 [redacted] [redacted]"


@pytest.mark.parametrize(
    "key",
    ["lmstudio", "lm-studio", "ollama-local", "ds4-local", "sk-no-key-required", "YOUR_API_KEY"],
)
def test_a_placeholder_key_is_no_secret(claw, key):
    secrets = Host(env=claw.env).secrets
    secrets.add(key)
    assert secrets.redact(f"~/.{key}/models", key) == f"~/.{key}/models"


@pytest.mark.parametrize("key", ["sunflower", "lmstudio-8f3a91", "sk-local-Zq81", "k3J9x2Lp-local"])
def test_a_key_that_only_resembles_one_is(claw, key):
    assert Host(env=claw.env).secrets.redact(f"use {key}", key) == "use [redacted]"
