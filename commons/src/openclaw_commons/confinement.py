"""Which paths a file tool may touch. Each is judged after every link in it is followed."""

from pathlib import Path

from openclaw import ToolContext, ToolError


def locate(path: str, base: Path, home: Path) -> Path:
    """Resolve a path as a shell in `base` would. This blocks."""
    given = Path(path)
    if given.parts[:1] == ("~",):
        given = home.joinpath(*given.parts[1:])
    try:
        # Resolving stops following links at a loop, so only a settled result can be trusted.
        if (target := (base / given).resolve()) == target.resolve():
            return target
    except (OSError, RuntimeError, ValueError):
        pass
    raise ToolError(f"{path!r} is not a usable path.")


def confine(path: str, context: ToolContext, *, writing: bool) -> Path:
    """Resolve a path, or raise `ToolError` if file tools may not use it. This blocks."""
    workspace = context.run.workspace.resolve()
    target = locate(path, workspace, context.host.paths.home)
    is_inside = target.is_relative_to(workspace)
    if is_inside and not is_in_state(target, workspace, context.host.paths.state):
        return target
    where = "in the gateway's state directory" if is_inside else "outside the workspace"
    # A folder that has been swapped for a link since it was granted grants nothing.
    granted = (folder.resolve() for folder in context.readable if not folder.is_symlink())
    if not any(target.is_relative_to(folder) for folder in granted):
        raise ToolError(f"{path} is {where}, where file tools do not work.")
    if writing:
        raise ToolError(f"{path} is {where}: it can be read but not changed.")
    return target


def is_in_state(target: Path, workspace: Path, state: Path) -> bool:
    """Return whether a file is in the state directory, which a workspace such as `~` holds."""
    below = (each for each in (target, *target.parents) if each.is_relative_to(workspace))
    return any(each.exists() and each.samefile(state) for each in below)
