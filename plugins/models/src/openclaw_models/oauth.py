"""OAuth's authorization code flow with PKCE (RFC 6749 and 7636), for a client with no secret."""

import secrets
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode, urlsplit

import aiohttp
from pydantic import BaseModel, Field, ValidationError

from openclaw import ClawError, Host, ModelError, ModelFault, describe_error
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_models.profiles import AuthProfile
from openclaw_models.servers import ModelServer
from openclaw_models.settings import OAuthClient

TOKEN_SECONDS = 20.0
LARGEST_ANSWER = 2**18


class _Grant(BaseModel):
    access_token: str = Field(default="", pattern=r"^[!-~]*$")
    refresh_token: str | None = None
    expires_in: float | None = Field(default=None, le=1e10)
    error: str | None = None
    error_description: str | None = None


class OAuthFlow:
    """One attempt to sign in, with a verifier and a state of its own."""

    def __init__(self, server: ModelServer, client: OAuthClient, redirect_uri: str) -> None:
        self._server = server
        self._client = client
        self._redirect_uri = redirect_uri
        self._verifier = secrets.token_urlsafe(48)
        self._state = secrets.token_urlsafe(24)

    @property
    def url(self) -> str:
        challenge = urlsafe_b64encode(sha256(self._verifier.encode()).digest()).rstrip(b"=")
        query = {
            "response_type": "code",
            "client_id": self._client.client_id,
            "redirect_uri": self._redirect_uri,
            "state": self._state,
            "code_challenge": challenge.decode(),
            "code_challenge_method": "S256",
        }
        if self._client.scopes:
            query["scope"] = " ".join(self._client.scopes)
        joint = "&" if "?" in self._client.authorize_url else "?"
        return f"{self._client.authorize_url}{joint}{urlencode(query)}"

    def is_answered_by(self, redirect: str) -> bool:
        state = _query(redirect).get("state", "")
        return secrets.compare_digest(state.encode(errors="replace"), self._state.encode())

    async def finish(self, host: Host, redirect: str) -> AuthProfile:
        """Exchange the code in the address that the browser was sent to."""
        query = _query(redirect)
        if not self.is_answered_by(redirect):
            raise ClawError("that address does not belong to this sign-in: its state differs")
        if "code" not in query:
            reason = query.get("error_description") or query.get("error") or "it gave no code"
            raise ClawError(f"the sign-in was refused: {reason}")
        form = {
            "grant_type": "authorization_code",
            "code": query["code"],
            "redirect_uri": self._redirect_uri,
            "code_verifier": self._verifier,
        }
        issuer = {"token_url": self._client.token_url, "client_id": self._client.client_id}
        now = host.clock.now_ms()
        blank = AuthProfile.for_server(self._server, now, type="oauth", secret="", **issuer)
        return await _request_token(host, blank, form)


async def refresh(host: Host, profile: AuthProfile) -> AuthProfile:
    """Renew a token at the issuer that granted it, even if the config has changed since."""
    form = {"grant_type": "refresh_token", "refresh_token": profile.refresh or ""}
    return await _request_token(host, profile, form)


async def _request_token(host: Host, profile: AuthProfile, form: dict[str, str]) -> AuthProfile:
    form = {**form, "client_id": profile.client_id or ""}
    status, body = await _post(host, profile.token_url or "", form)
    try:
        grant = _Grant.model_validate_json(body)
    except ValidationError:
        grant = _Grant()
    if status != 200 or not grant.access_token:
        reason = ": ".join(filter(None, (grant.error, grant.error_description))) or "no token"
        kind: ModelFault = "overloaded" if status >= 500 or status == 429 else "auth"
        message = f"the token server answered HTTP {status}, {reason[:300].rstrip('.')}."
        raise ModelError(kind, host.secrets.redact(message))
    lifetime = grant.expires_in
    return profile.replace(
        secret=grant.access_token,
        refresh=grant.refresh_token or profile.refresh,
        expires_at=host.clock.now_ms() + int(lifetime * 1000) if lifetime else None,
    )


async def _post(host: Host, url: str, form: dict[str, str]) -> tuple[int, bytes]:
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TOKEN_SECONDS)) as session,
            session.post(
                url,
                data=form,
                headers={"Accept": "application/json"},
                allow_redirects=False,
                proxy=proxy_for(url, host.env),
            ) as response,
        ):
            body = b""
            while len(body) < LARGEST_ANSWER and (chunk := await response.content.readany()):
                body += chunk
            return response.status, body
    except (aiohttp.ClientError, TimeoutError) as error:
        # The text of a response error holds the URL, which for a proxy may hold a password.
        is_plain = isinstance(error, aiohttp.ClientConnectorError)
        reason = describe_error(error) if is_plain else type(error).__name__
        raise ModelError("network", f"the token server cannot be reached ({reason}).") from None


def _query(address: str) -> dict[str, str]:
    try:
        return dict(parse_qsl(urlsplit(address.strip()).query))
    except ValueError:
        return {}
