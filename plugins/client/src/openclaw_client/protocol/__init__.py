"""The wire protocol as pydantic models, from which JSON Schema and Swift are generated."""
