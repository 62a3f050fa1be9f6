"""Markdown and notes as lines for a terminal. The only escape sequences in them are ours."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.segment import Segment, Segments
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from openclaw_commons.console import exact, inert
from openclaw_commons.markdown import cjk_emphasis


class _Code(CodeBlock):
    """A code block in the terminal's own colours, with no margin, so that it can be copied."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"  # The default cuts long words short.
            yield table


class _ReplyMarkdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
        "table_open": _Table,
    }


class TerminalRenderer:
    """Renders Markdown, notes and commands as lines of the terminal's width."""

    def __init__(self) -> None:
        theme = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})
        self._console = Console(force_terminal=True, legacy_windows=False, theme=theme)
        # rich would drop HTML, link definitions and an image's address, and an entity could spell
        # a control character. With these rules off, all of them are shown as they were written.
        self._parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
        self._parser.use(cjk_emphasis)
        self._parser.enable(["strikethrough", "table"]).disable(["entity", "image", "reference"])

    def markdown(self, source: str, style: str = "none") -> list[str]:
        reply = _ReplyMarkdown("", hyperlinks=False, style=style)
        reply.parsed = self._parser.parse(inert(source))
        for token in reply.parsed:
            for child in token.children or ():
                if child.type == "softbreak":
                    child.type = "hardbreak"
        return self._lines(reply)

    def text(self, text: str, style: str = "") -> list[str]:
        return self._lines(Text(inert(text), style))

    def quoted(self, command: str) -> list[str]:
        """Show every character, with a bar on each line so that none can pass for our own."""
        width = max(self._console.width - 3, 2)
        rows = [
            Text.assemble(("┆ " if number else "│ ", "yellow"), (row, "bold"))
            for line in exact(command).split("\n")
            for number, row in enumerate(chop_cells(line, width) or [""])
        ]
        return self._lines(Text("\n").join(rows))

    def _lines(self, content: RenderableType) -> list[str]:
        rows = [_trimmed(row) for row in self._console.render_lines(content, pad=False)]
        while rows and not rows[-1]:
            rows.pop()
        first = next((number for number, row in enumerate(rows) if row), 0)
        return [self._encoded(row) for row in rows[first:]]

    def _encoded(self, row: list[Segment]) -> str:
        # Once more, because the parser decodes percent signs in the text of a link.
        segments = Segments(Segment(inert(each.text), each.style) for each in row)
        with self._console.capture() as captured:
            self._console.print(segments, end="", crop=False)
        return captured.get()


def _trimmed(row: list[Segment]) -> list[Segment]:
    """Drop the padding, which would be copied with the text and wrap in a narrower window."""
    while row and not row[-1].text.strip(" "):
        row.pop()
    return [*row[:-1], Segment(row[-1].text.rstrip(" "), row[-1].style)] if row else row
