"""Load config and plugins together: it says which to import, and they say whether it is valid."""

from contextlib import suppress

from openclaw.config.settings import PluginSettings, Settings
from openclaw.config.store import Config
from openclaw.errors import ClawError, ConfigError
from openclaw.plugins import Plugins, Policy


def load(plugins: Plugins, config: Config) -> None:
    """Import the plugins and put the file in force, or else its last good copy.

    Until the file has proved valid, a plugin that either of the two switches off stays off.
    """
    wanted, kept = _policies(config)
    plugins.switch(wanted, veto=kept)
    try:
        _adopt(plugins, config)
        if wanted != kept:
            plugins.switch(wanted)
            _adopt(plugins, config)
    except ConfigError as error:
        plugins.switch(kept, veto=wanted)
        config.fall_back(error)
        try:
            _adopt(plugins, config)
        except ConfigError:
            raise error from None


def load_for_commands(plugins: Plugins, config: Config) -> None:
    """Import the same plugins as `load`, and check the config only if that decides which."""
    wanted, kept = _policies(config)
    if wanted == kept:
        plugins.switch(wanted)
        return
    with suppress(ConfigError):  # It must not take away the commands that fix it.
        load(plugins, config)


def _policies(config: Config) -> tuple[Policy, Policy]:
    """Return the file's and the last good copy's. Each stands in for the other if need be."""
    wanted = kept = None
    with suppress(ConfigError):
        wanted = config.get(PluginSettings)
    with suppress(ConfigError):
        kept = config.last_good(PluginSettings)
    wanted = wanted or kept or PluginSettings()
    return wanted.to_json(), (kept or wanted).to_json()


def _adopt(plugins: Plugins, config: Config) -> None:
    models: dict[str, type[Settings]] = {}

    def accept(plugin: str, model: type[Settings] | None) -> None:
        if model is None:
            return
        if not (isinstance(model, type) and issubclass(model, Settings)):
            raise ClawError("register_config must return a subclass of openclaw.Settings")
        model.model_rebuild()
        models[plugin] = model

    plugins.collect("register_config", accept)
    for plugin, model in list(models.items()):
        if config.value(model.at) is None:
            try:
                config.get(model)
            except ConfigError as error:  # One that cannot run unconfigured is disabled alone.
                plugins.fail(plugin, error)
                del models[plugin]
    config.adopt([PluginSettings, *models.values()])
