from openclaw_commons.console import echo_table


def test_wide_characters_keep_the_columns_in_line(capsys):
    echo_table([("书房", "a"), ("desk1", "b")])
    assert capsys.readouterr().out == "书房   a\ndesk1  b\n"


def test_cells_are_not_wrapped_or_read_as_markup(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    long = "word " * 100 + "end"
    echo_table([("[bold]a", "", long), (":smile:\n\x1b", "", "")], indent="  ")
    assert capsys.readouterr().out == f"  [bold]a           {long}\n  :smile: \\u001b\n"


def test_no_rows_print_nothing(capsys):
    echo_table([])
    assert capsys.readouterr().out == ""
