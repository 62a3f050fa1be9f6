from openclaw_testkit.contracts import ProviderContract


class TestOpenAI(ProviderContract):
    api, base_path = "openai-completions", "/v1"


class TestResponses(ProviderContract):
    api, base_path = "openai-responses", "/v1"
