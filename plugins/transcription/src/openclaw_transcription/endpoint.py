"""OpenAI's `/audio/transcriptions`, which many servers speak."""

import json
from contextlib import suppress
from io import BytesIO
from urllib.parse import urlsplit

import aiohttp

from openclaw import ClawError, Endpoint, Host, describe_error
from openclaw_commons.model_api.faults import http_error
from openclaw_commons.model_api.proxies import proxy_for
from openclaw_commons.model_api.retired import with_successor
from openclaw_commons.model_api.transport import bearer
from openclaw_models.api import MODELS
from openclaw_transcription.api import Recording
from openclaw_transcription.formats import for_upload
from openclaw_transcription.selection import DEFAULT_MODELS
from openclaw_transcription.settings import TranscriberEntry

LARGEST_ANSWER = 2**21
SUCCESSORS = {
    r"whisper-1|gpt-4o(-mini)?-transcribe.*": DEFAULT_MODELS["openai"],
    r"voxtral-mini-(latest|\d+)": DEFAULT_MODELS["mistral"],
}


async def transcribe(
    host: Host, entry: TranscriberEntry, recording: Recording, agent_id: str
) -> str:
    if entry.base_url:  # No provider's key goes to an address other than its own.
        endpoint = Endpoint(
            entry.base_url, entry.api_key.get_secret_value() if entry.api_key else None
        )
    else:
        endpoint = await host.services[MODELS].endpoint(entry.provider or "", agent_id)
    is_openai = urlsplit(endpoint.base_url).hostname == "api.openai.com"
    service = "openai" if is_openai else entry.provider or ""
    model = entry.model or DEFAULT_MODELS.get(service, "whisper-1")
    if service in DEFAULT_MODELS or model.startswith("gpt-"):  # Other servers may read anything.
        recording = await for_upload(host, recording)
    form = aiohttp.FormData()
    form.add_field("model", model)
    if recording.language:
        field = "languages[]" if "gpt-transcribe" in model else "language"
        form.add_field(field, recording.language)
    form.add_field(
        "file",
        BytesIO(recording.data),
        filename=f"audio{recording.suffix}",  # Services tell the format by it.
        content_type=recording.mime_type,
    )
    url = f"{endpoint.base_url.rstrip('/')}/audio/transcriptions"
    body = b""
    try:
        async with aiohttp.request(
            "POST",
            url,
            data=form,
            headers={**bearer(endpoint), **endpoint.headers},
            proxy=proxy_for(url, host.env),
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(sock_connect=30),
        ) as response:
            while len(body) < LARGEST_ANSWER and (chunk := await response.content.readany()):
                body += chunk
    except (aiohttp.ClientError, OSError) as error:
        raise ClawError(f"it cannot be reached: {describe_error(error)}") from None
    if response.status >= 300:
        fault = http_error(response.status, body, response.headers, host.clock.now())
        raise with_successor(fault, model, SUCCESSORS if service in DEFAULT_MODELS else {})
    with suppress(LookupError, TypeError, ValueError):
        if isinstance(text := json.loads(body)["text"], str):
            return text
    raise ClawError("its answer is not a transcript; check baseUrl")
