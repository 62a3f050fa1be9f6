"""Tool use for small models: a short prompt, and answers that a grammar holds to a schema."""
