"""The error for a part of the kit whose optional packages are not installed."""


def missing_extra(name: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(f"this needs an extra: claw plugins install 'testkit[{name}]'")
