"""Reading what a model wrote: its words, reasoning, markup and tool calls."""
