"""Each test that takes `chat` runs once for every provider."""

import pytest

from openclaw import Endpoint, ModelInfo, ModelRequest, Text, UserMessage

APIS = ["openai-completions", "openai-responses", "anthropic-messages", "ollama"]
PLUGINS = ["provider-openai", "provider-anthropic", "provider-ollama"]
HI = UserMessage(content=(Text(text="hi"),))


class Chat:
    def __init__(self, host, server, api):
        self.host, self.server, self.api = host, server, api
        self.provider = host.registry.providers[api]
        self.url = server.provider(api)["baseUrl"]
        self.deltas = []

    def through(self, api):
        return Chat(self.host, self.server, api)

    def stream(self, *messages, endpoint=None, tools=(), **model):
        info = ModelInfo(**{"id": "test", "provider": self.api, **model})
        request = ModelRequest("Be brief.", messages or [HI], tools)
        return self.provider.stream(endpoint or Endpoint(self.url), info, request)

    async def __call__(self, *messages, **options):
        *self.deltas, reply = [item async for item in self.stream(*messages, **options)]
        return reply


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def start_chat(claw, model, clock, api):
    async def start():
        return Chat(await claw.start({"plugins": {"allow": PLUGINS}}, clock=clock), model, api)

    return start


@pytest.fixture
async def chat(start_chat):
    return await start_chat()
