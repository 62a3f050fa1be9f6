"""The config keys that this plugin reads."""

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from openclaw import Settings
from openclaw_commons.per_agent import PerAgent, UserZone


class Budget(Settings):
    """A limit for one day. Whichever of the two is reached first stops model calls."""

    tokens: NonNegativeInt | None = None
    usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _off_lifts_both(cls, value: object) -> object:
        return {"tokens": None} if value == "off" else value

    @field_validator("tokens", "usd", mode="before")
    @classmethod
    def _off_is_no_limit(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("expected a number, or off")
        return None if value == "off" else value


class UnattendedBudget(Budget):
    """The budget of work that nobody waits for, which has a limit by default."""

    tokens: NonNegativeInt | None = 2_000_000


class Budgets(Settings):
    """The `budgets` section."""

    unattended: UnattendedBudget = Field(default_factory=UnattendedBudget)
    gateway: Budget = Field(default_factory=Budget)
    agents: dict[str, Budget] = Field(default_factory=dict)
    accounts: dict[str, Budget] = Field(default_factory=dict)
    """`*` is for each account holder who has no entry."""
    unpriced_tokens_per_usd: PositiveInt = 100_000
    """How many tokens of unknown price use up a dollar of a budget."""

    @field_validator("agents")
    @classmethod
    def _in_lower_case(cls, budgets: dict[str, Budget]) -> dict[str, Budget]:
        return {name.lower(): budget for name, budget in budgets.items()}


class Retention(Settings):
    """The `ledger` section: how long, and how much of, each message is kept."""

    keep_days: int = Field(default=30, ge=1, le=3650)
    max_messages: int = Field(default=10_000, ge=10, le=100_000)
    keep_text: bool = True


class LedgerSettings(Settings):
    """The ledger's part of the config."""

    budgets: Budgets = Field(default_factory=Budgets)
    ledger: Retention = Field(default_factory=Retention)
    agents: PerAgent[UserZone, UserZone] = Field(default_factory=PerAgent[UserZone, UserZone])
