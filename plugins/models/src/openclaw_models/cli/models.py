"""`claw models`."""

import click

from openclaw import ModelInfo
from openclaw_commons.console import agent_option, echo, echo_json, echo_table, json_option
from openclaw_models.cli.context import open_context
from openclaw_models.methods import ModelChoice


@click.group()
def models() -> None:
    """See which models there are."""


@models.command("list")
@agent_option
@json_option
def list_models(agent: str | None, as_json: bool) -> None:
    """Show the models that are configured or can be found."""
    with open_context(agent) as cli:
        cli.check_registry()
        cli.run(cli.service.refresh())
        catalogue = cli.service.catalogue_of(cli.home.id)
    aliases = {ref: alias for alias, ref in catalogue.aliases.items()}
    if as_json:
        rows = [
            {"ref": model.ref, **ModelChoice.of(model).to_json()}
            | ({"alias": aliases[model.ref]} if model.ref in aliases else {})
            for model in catalogue.models
        ]
        echo_json({"models": rows})
    elif catalogue.models:
        head = ("MODEL", "WINDOW", "$/M IN", "$/M OUT", "TRAITS", "ALIAS")
        echo_table([head, *((*_row(m), aliases.get(m.ref, "")) for m in catalogue.models)])
        for line in catalogue.problems():
            echo(line, err=True)
    else:
        echo(catalogue.how_to_add_one())


def _row(model: ModelInfo) -> tuple[str, ...]:
    prices = model.prices
    traits = [name for name in ("images", "reasoning") if getattr(model, name)]
    return (
        model.ref,
        f"{model.context_window:,}" if model.context_window else "?",
        f"{prices.input:g}" if prices else "?",
        f"{prices.output:g}" if prices else "?",
        ", ".join(traits),
    )
