"""Every registered model is checked up front, however little of it the config sets."""

from typing import Annotated

import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from openclaw import Config, ConfigError, Settings


def refuse(value):
    raise ValueError("refused")


class Inner(Settings):
    size: int = 1


class Plain(Settings):
    inner: Inner = Field(default_factory=Inner)


class Demanding(Settings):
    size: int


class NestedRequired(Settings):
    inner: Demanding | None = None


class Annotates(Settings):
    inner: Annotated[Inner, AfterValidator(refuse)] = Field(default_factory=Inner)


class Decorates(Plain):
    _refuse = field_validator("inner")(refuse)


class JudgesWhole(Plain):
    _refuse = model_validator(mode="after")(refuse)


class Renames(Settings):
    size: int = Field(default=1, validation_alias=AliasChoices("size", "width"))


class Unaliased(BaseModel):
    size: int = 1
    token: SecretStr | None = None


class HoldsUnaliased(Settings):
    inner: Unaliased = Field(default_factory=Unaliased)


class ChecksDefaults(Settings):
    model_config = ConfigDict(validate_default=True)

    name: str = Field(default="", min_length=1)


class JudgesAfterwards(Plain):
    def model_post_init(self, context):
        refuse(self)


def adopted(claw, text, model):
    claw.paths.create()
    claw.paths.config.write_text(text)
    config = Config(claw.paths, {})
    config.adopt([model])
    return config


@pytest.mark.parametrize(
    ("model", "text"),
    [
        (Plain, "inner: {size: big}"),
        (Plain, "inner: 5"),
        (Demanding, ""),
        (NestedRequired, "inner: {other: 1}"),
        (Annotates, "inner: {other: 1}"),
        (Decorates, "inner: {other: 1}"),
        (JudgesWhole, ""),
        (Renames, "width: big"),
        (HoldsUnaliased, "inner: {size: big}"),
        (ChecksDefaults, ""),
        (JudgesAfterwards, ""),
    ],
)
def test_a_fault_is_found_at_once(claw, model, text):
    with pytest.raises(ConfigError):
        adopted(claw, text, model)


def test_a_secret_is_known_at_once(claw):
    config = adopted(claw, "inner: {token: correct-horse-battery}", HoldsUnaliased)
    assert config.secrets.redact("correct-horse-battery") == "[redacted]"


def test_a_misspelt_key_leaves_the_default(claw):
    config = adopted(claw, "inner: {sise: 2}", Plain)

    assert "Did you mean 'size'?" in config.warnings[0]
    assert config.get(Plain).inner.size == 1
