"""One run: its state, the loop, and the collaborators that `Turn` connects to it."""
