"""The terminal: what is finished scrolls away, and the rest is redrawn above the prompt."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Mapping

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from openclaw_terminal.interactive.blocks import MarkdownBlock, MarkdownSplitter
from openclaw_terminal.interactive.rendering import TerminalRenderer

# Between these a terminal holds back its picture, so an erase and its redraw show as one change.
_HOLD, _RELEASE = "\x1b[?2026h", "\x1b[?2026l"
_PROMPT = "\x1b[1;32m>\x1b[0m "


class _Commands(Completer):
    def __init__(self, commands: Mapping[str, str]) -> None:
        self._commands = commands

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        for name, help in sorted(self._commands.items()):
            if typed and name.startswith(typed):
                yield Completion(name, -len(typed), display_meta=help)


class ChatScreen:
    """The chat's output and its line editor.

    `on_line` is also told the monotonic time at which the line was begun.
    `on_interrupt` returns whether Ctrl-C stopped something. If not, it clears the line.
    """

    def __init__(
        self, on_line: Callable[[str, float], None], on_interrupt: Callable[[], bool]
    ) -> None:
        self._on_line, self._on_interrupt = on_line, on_interrupt
        self.commands: dict[str, str] = {}
        """What is offered as completions, each with its help."""
        self._renderer = TerminalRenderer()
        self._unprinted: list[str] = []
        self._drafts: dict[str, tuple[MarkdownSplitter, str]] = {}
        self._status: list[str] = []
        self._after_note = False
        self._typing_since = 0.0
        self._live: ANSI | None = None
        self._is_empty = True
        self._once_seen: tuple[float, Callable[[], None]] | None = None
        self._output = create_output()
        if isinstance(self._output, Vt100_Output):
            self._output.enable_cpr = False  # Nothing here depends on the cursor's row.
        self._editor: PromptSession[str] = PromptSession(
            self._live_area,
            completer=_Commands(self.commands),
            complete_while_typing=Condition(self._is_at_command),
            key_bindings=self._keys(),
            prompt_continuation="  ",
            erase_when_done=True,
            enable_suspend=True,
            output=self._output,
        )
        self._editor.default_buffer.on_text_changed += self._edited
        self._editor.app.before_render += self._make_room
        self._editor.app.after_render += self._release

    async def run(self) -> None:
        """Take input until Ctrl-D or `leave`."""
        await self._editor.prompt_async()

    def leave(self) -> None:
        for stream in list(self._drafts):
            self.end(stream)
        if self._editor.app.is_running and not self._editor.app.is_done:
            self._editor.app.exit(result="")

    def remember(self, lines: Iterable[str]) -> None:
        for line in lines:
            self._editor.history.append_string(line)

    def write(self, stream: str, text: str, style: str = "none") -> None:
        """Add Markdown to a stream. Several may be open, as when a command answers mid-reply."""
        blocks, style = self._drafts.setdefault(stream, (MarkdownSplitter(), style))
        self._print_blocks(blocks.feed(text), style)

    def end(self, stream: str) -> None:
        if draft := self._drafts.pop(stream, None):
            self._print_blocks(draft[0].finish(), draft[1])

    def show_input(self, text: str) -> None:
        self._print(["", *self._renderer.text(f"> {text}", "bold green")])

    def note(self, text: str, style: str = "dim") -> None:
        self._print([*([] if self._after_note else [""]), *self._renderer.text(text, style)])
        self._after_note = True

    def quote(self, command: str) -> None:
        self._print(self._renderer.quoted(command))
        self._after_note = True

    def once_seen(self, seconds: float, callback: Callable[[], None]) -> None:
        """Call back when the last lines have been on the screen this long, and keys are read."""
        self._once_seen = seconds, callback

    def set_status(self, text: str, style: str = "dim") -> None:
        if (status := self._renderer.text(text, style)) != self._status:
            self._status = status
            self._changed()

    def _print_blocks(self, blocks: Iterable[MarkdownBlock], style: str) -> None:
        for block in blocks:
            self._print(self._render(block, style))
        self._changed()

    def _render(self, block: MarkdownBlock, style: str) -> list[str]:
        lines = self._renderer.markdown(block.source, style)
        return lines if block.continues or not lines else ["", *lines]

    def _print(self, lines: list[str]) -> None:
        self._unprinted += lines
        self._after_note = False
        self._changed()

    def _changed(self) -> None:
        self._live = None
        self._editor.app.invalidate()

    def _live_area(self) -> ANSI:
        if self._live is None:
            room = max(self._output.get_size().rows - len(self._status) - 4, 1)
            drawn = (self._render(each.preview(), style) for each, style in self._drafts.values())
            draft = [line for lines in drawn for line in lines][-room:]
            self._live = ANSI("\n".join([*draft, "", *self._status, _PROMPT]))
        return self._live

    def _make_room(self, _: object) -> None:
        if self._unprinted:
            self._output.write_raw(_HOLD)
            self._editor.app.renderer.erase()
            self._output.write_raw("".join(f"{line}\r\n" for line in self._unprinted))

    def _release(self, _: object) -> None:
        if self._unprinted:
            self._unprinted = []
            self._output.write_raw(_RELEASE)
            self._output.flush()
        if self._once_seen:
            asyncio.get_running_loop().call_later(*self._once_seen)
            self._once_seen = None

    def _is_at_command(self) -> bool:
        text = self._editor.default_buffer.text
        return text.startswith("/") and " " not in text

    def _edited(self, buffer: Buffer) -> None:
        if self._is_empty:
            self._typing_since = time.monotonic()
        self._is_empty = not buffer.text

    def _keys(self) -> KeyBindings:
        keys, is_editing = KeyBindings(), has_focus("DEFAULT_BUFFER")

        @keys.add("enter", filter=is_editing)
        def send(event: KeyPressEvent) -> None:
            line = event.current_buffer.text.strip()
            clear(event, keep=True)
            if line:
                self._on_line(line, self._typing_since)

        @keys.add("escape", "enter", filter=is_editing)
        def new_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @keys.add("c-d", filter=is_editing & Condition(lambda: self._is_empty))
        def leave(event: KeyPressEvent) -> None:
            self.leave()

        @keys.add("c-c", filter=is_editing)
        @keys.add("<sigint>")
        def interrupt(event: KeyPressEvent) -> None:
            if self._on_interrupt():
                return
            if not event.current_buffer.text:
                self.note("Ctrl-D or /exit leaves.")
            clear(event, keep=False)

        def clear(event: KeyPressEvent, *, keep: bool) -> None:
            event.current_buffer.reset(append_to_history=keep)
            self._is_empty = True

        return keys
