"""Ollama on this machine. It has whatever models its owner pulled, so the server is asked."""

from openclaw import Preset

API = "ollama"

# Ollama sets memory aside for the whole window, and a model's full one can take tens of GB.
DEFAULT_WINDOW = 32_768

PRESETS = (
    Preset(
        "ollama", "Ollama", "http://127.0.0.1:11434", url_env="OLLAMA_HOST", describes_models=True
    ),
)
