"""The steps that follow the config's import. Each works through another plugin's `api`."""
