"""Who is asking."""

from openclaw.contracts.base import Value


class Caller(Value):
    """Who made a request. Tool rights, memory scope and where approvals go all derive from it.

    It is made once, by whatever authenticated the request, and carried unchanged from there on.
    """

    user_id: str
    """`owner` for a holder of the shared secret, `telegram:1234` for a sender, or an account."""
    source_channel: str
    org_id: str | None = None
    is_owner: bool = False
    has_account: bool = False
    """Signed in with an account's token. Such a caller has no part in this host's own agents."""
    may_approve: bool = True
    """False for an owner's device that was not given the scope for approvals."""
    may_manage: bool = True
    """False for an owner's device without the admin scope, which cannot reset a session."""
    is_remote_session: bool = False
    """The request comes from another account than the one that runs it."""
    in_group: bool = False
    is_trusted_group: bool = False
    hops: int = 0
    """How many times the request has been handed on to a node."""

    @property
    def account(self) -> str:
        """Whose nodes, approvals and records these are: `owner` for every owner, else the user."""
        return "owner" if self.is_owner else self.user_id

    @property
    def is_guest(self) -> bool:
        """Whether the owner's memory, files and other conversations are out of bounds.

        In a group that holds for the owner too, since everyone there reads the answer.
        """
        trusted = self.is_trusted_group if self.in_group else self.is_owner
        return self.is_remote_session or not trusted
