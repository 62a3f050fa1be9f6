"""The config file: reading and checking it."""
