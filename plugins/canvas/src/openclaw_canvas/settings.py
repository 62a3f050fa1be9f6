"""The `canvasHost` section of the config."""

from openclaw import Settings


class CanvasSettings(Settings):
    """Whether the canvas is served, and from which folder."""

    at = "canvasHost"

    enabled: bool = True
    root: str = "canvas"
    """The folder that is served. A relative one starts at each agent's workspace."""
    live_reload: bool = True
