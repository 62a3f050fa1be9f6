"""How one plugin lets others add to it."""


class Extension:
    """The base of a kind of object that one plugin defines and others register.

    They add theirs in `register_extensions`, and `host.registry.extensions.of(Kind)` finds them.
    """

    name: str
