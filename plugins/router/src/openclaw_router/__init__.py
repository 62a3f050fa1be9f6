"""The one way in for messages, and the one way out for replies."""
