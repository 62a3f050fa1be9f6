"""Fitting tool schemas to Gemini, which refuses all but a part of JSON Schema."""

from typing import Any

_KEPT = {
    *("type", "description", "enum", "required", "nullable", "default", "pattern"),
    *("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"),
}


def for_gemini(schema: Any) -> dict[str, Any]:
    """Loosen a plain schema until it fits. The tool still checks its arguments."""
    if not isinstance(schema, dict):
        return {}
    schema = dict(schema)
    if "const" in schema:
        schema["enum"] = [schema["const"]]
    fitted = {keyword: value for keyword, value in schema.items() if keyword in _KEPT}
    if isinstance(types := fitted.get("type"), list):
        fitted["type"] = next((each for each in types if each != "null"), "string")
    if not all(isinstance(each, str) for each in fitted.get("enum", ())):
        del fitted["enum"]
    elif "enum" in fitted:
        fitted["type"] = "string"
    if properties := schema.get("properties"):
        fitted["properties"] = {name: for_gemini(each) for name, each in properties.items()}
    if required := [name for name in fitted.pop("required", ()) if name in (properties or ())]:
        fitted["required"] = required
    if fitted.get("type") == "array":
        fitted["items"] = for_gemini(schema.get("items")) or {"type": "string"}
    branches = [for_gemini(each) for each in schema.get("anyOf") or schema.get("oneOf", ())]
    branches = [each for each in branches if each.get("type") != "null"]
    if len(branches) == 1:
        return branches[0] | fitted
    return {"anyOf": branches} if branches and not properties else fitted
