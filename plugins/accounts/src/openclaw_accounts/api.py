"""For programs that manage a state directory's accounts."""

from openclaw_accounts.records import Account, Token
from openclaw_accounts.store import Book, open_book

__all__ = ["Account", "Book", "Token", "open_book"]
