"""`claw chat` on a terminal. It loads lazily, to keep rich and prompt_toolkit out of the rest."""
