"""The kinds of provider, and how each differs from the rest."""

from dataclasses import dataclass

LOCAL = "local"
OPENAI_COMPATIBLE = "openai_compatible"


@dataclass(frozen=True)
class Kind:
    name: str
    label: str
    # LiteLLM's prefix for a model of this kind, also in its table of prices. A server of one's own has none.
    route: str = ""
    default_url: str = ""
    example_url: str = ""
    needs_key: bool = True
    lists_models: bool = True
    max_temperature: float = 2.0
    # It is spoken to directly, in OpenAI's chat format. The other hosted kinds go through LiteLLM.
    speaks_chat_format: bool = False
    # It refuses two user messages in a row, or one straight after a tool result.
    alternates: bool = False
    # It refuses a tool whose name starts with a digit.
    letter_first: bool = False
    # It refuses past calls in a request that declares no tool.
    calls_need_tools: bool = False
    # Where, under the base URL, it gives embeddings. Empty if it has none in OpenAI's form.
    embeddings_path: str = ""


KINDS = {
    kind.name: kind
    for kind in (
        Kind(
            OPENAI_COMPATIBLE,
            "OpenAI-compatible server",
            example_url="http://127.0.0.1:8080/v1",
            speaks_chat_format=True,
            needs_key=False,
            embeddings_path="embeddings",
        ),
        Kind(LOCAL, "Local model, no key", needs_key=False, lists_models=False),
        Kind("openai", "OpenAI", "openai", "https://api.openai.com/v1", embeddings_path="embeddings"),
        Kind(
            "anthropic",
            "Anthropic",
            "anthropic",
            "https://api.anthropic.com",
            max_temperature=1.0,
            alternates=True,
            calls_need_tools=True,
        ),
        Kind(
            "gemini",
            "Google Gemini",
            "gemini",
            "https://generativelanguage.googleapis.com/v1beta",
            embeddings_path="openai/embeddings",
            alternates=True,
            letter_first=True,
        ),
        Kind(
            "azure",
            "Azure OpenAI",
            "azure",
            example_url="https://RESOURCE.openai.azure.com",
            lists_models=False,
            embeddings_path="openai/v1/embeddings",
        ),
        Kind(
            "bedrock",
            "Amazon Bedrock",
            "bedrock/converse",
            "https://bedrock-runtime.us-east-1.amazonaws.com",
            lists_models=False,
            max_temperature=1.0,
            alternates=True,
            letter_first=True,
            calls_need_tools=True,
        ),
        Kind(
            "ollama",
            "Ollama",
            "ollama_chat",
            "http://127.0.0.1:11434",
            needs_key=False,
            embeddings_path="v1/embeddings",
        ),
        Kind(
            "mistral",
            "Mistral",
            "mistral",
            "https://api.mistral.ai/v1",
            max_temperature=1.5,
            speaks_chat_format=True,
            alternates=True,
            embeddings_path="embeddings",
        ),
        Kind("groq", "Groq", "groq", "https://api.groq.com/openai/v1", speaks_chat_format=True),
        Kind(
            "deepseek", "DeepSeek", "deepseek", "https://api.deepseek.com/v1", speaks_chat_format=True, alternates=True
        ),
        Kind(
            "openrouter",
            "OpenRouter",
            "openrouter",
            "https://openrouter.ai/api/v1",
            speaks_chat_format=True,
            embeddings_path="embeddings",
        ),
        Kind("xai", "xAI", "xai", "https://api.x.ai/v1", speaks_chat_format=True),
    )
}
