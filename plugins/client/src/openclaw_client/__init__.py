"""The OpenClaw gateway's protocol, and a Python client for it."""

VERSION = "0.1.0"
