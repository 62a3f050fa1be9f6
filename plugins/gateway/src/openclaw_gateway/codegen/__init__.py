"""Generate JSON Schema and Swift types from the protocol's models."""
