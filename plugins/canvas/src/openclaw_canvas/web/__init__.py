"""The HTTP and WebSocket handlers under `/__openclaw__/`."""
