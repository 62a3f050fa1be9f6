"""Variables and references to secrets."""

import re
from typing import Any

from openclaw import ClawError, Host
from openclaw_migrate.config.section import value_at
from openclaw_migrate.upstream.directory import UpstreamDirectory
from openclaw_migrate.upstream.files import Json, as_dict, read

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
_SOURCES = ("env", "file", "exec", "store")


def literal(text: str) -> str:
    """Return what our config reads as this very text."""
    return re.sub(r"\$(?=\{[A-Za-z_]\w*\})", "$$", text)


class SecretResolver:
    """Resolves upstream's variables and secret references."""

    def __init__(self, directory: UpstreamDirectory, host: Host) -> None:
        self._directory, self._host = directory, host
        defined = directory.variables().items()
        self.upstream_only = {name: text for name, text in defined if not host.env.get(name)}
        """The variables that upstream sets for itself, and our gateway would lack."""
        self.used: set[str] = set()
        """Those of them that have been written out."""

    def has(self, name: str) -> bool:
        return bool(name in self.upstream_only or self._host.env.get(name))

    def translate(self, value: Any) -> Any:
        """Return a copy for our config. A secret that cannot be had is left as its `ClawError`."""
        if isinstance(value, list):
            return [self.translate(each) for each in value]
        if isinstance(value, str):
            return _VARIABLE.sub(self._variable, value)
        if not isinstance(value, dict):
            return value
        if value.get("source") not in _SOURCES or not isinstance(value.get("id"), str):
            return {name: self.translate(each) for name, each in value.items() if each is not None}
        if value["source"] == "env":
            return self.translate(f"${{{value['id']}}}")
        try:
            return literal(self.secret(value))
        except ClawError as error:
            return error

    def secret(self, given: object) -> str:
        """Return the secret itself, from text or from a reference."""
        if isinstance(given, dict):
            text = self._follow(given)
        elif isinstance(given, str) and (found := _VARIABLE.fullmatch(given)):
            text = self._follow({"source": "env", "id": found[2]})
        else:
            text = given
        if not isinstance(text, str) or not text.strip():
            raise ClawError("the secret is missing from where upstream looks for it")
        self._host.secrets.add(text.strip())
        return text.strip()

    def file(self, path: object) -> str:
        return self.secret(read(self._directory.find(str(path)), str))

    def _variable(self, found: re.Match[str]) -> str:
        escaped, name = found.groups()
        if escaped:
            return found[0]
        if name != name.upper():  # Upstream takes only upper-case names for variables.
            return literal(found[0])
        self.used.add(name)
        return literal(self.upstream_only[name]) if name in self.upstream_only else found[0]

    def _follow(self, reference: Json) -> object:
        name = str(reference.get("id"))
        match reference.get("source"):
            case "env":
                if text := self._host.env.get(name) or self.upstream_only.get(name):
                    return text
                raise ClawError(f"the environment variable {name} is not set")
            case "file":
                where = ("secrets", "providers", str(reference.get("provider")))
                provider = as_dict(value_at(self._directory.config, *where))
                if provider.get("mode") == "singleValue":
                    return self.file(provider.get("path"))
                pointer = (p.replace("~1", "/").replace("~0", "~") for p in name.split("/")[1:])
                return value_at(read(self._directory.find(str(provider.get("path")))), *pointer)
            case "store":
                store = self._directory.shared_store()
                return store and store.secret(name)
        raise ClawError("a program supplies this secret, and none is run here; set it by hand")
