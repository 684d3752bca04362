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
    max_tools: int | None = None
    # It may speak OpenAI's Responses API as well as its chat format.
    has_responses: bool = False
    # It can sign in as the machine or the pod that the worker runs on.
    has_cloud_identity: bool = False
    # A schema for the answer leaves its models free to call tools. Elsewhere it would force an answer at once.
    mixes_schema_and_tools: bool = False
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
            has_responses=True,
            needs_key=False,
            embeddings_path="embeddings",
        ),
        Kind(LOCAL, "Local model, no key", needs_key=False, lists_models=False),
        Kind(
            "openai",
            "OpenAI",
            "openai",
            "https://api.openai.com/v1",
            embeddings_path="embeddings",
            max_tools=128,
            has_responses=True,
            mixes_schema_and_tools=True,
        ),
        Kind(
            "anthropic",
            "Anthropic",
            "anthropic",
            "https://api.anthropic.com",
            mixes_schema_and_tools=True,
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
            "vertex",
            "Google Vertex AI",
            "vertex_ai",
            "https://aiplatform.googleapis.com",
            lists_models=False,
            letter_first=True,
            has_cloud_identity=True,
        ),
        Kind(
            "azure",
            "Azure OpenAI",
            "azure",
            example_url="https://RESOURCE.openai.azure.com",
            lists_models=False,
            embeddings_path="openai/v1/embeddings",
            max_tools=128,
            has_responses=True,
            has_cloud_identity=True,
            mixes_schema_and_tools=True,
        ),
        Kind(
            "bedrock",
            "Amazon Bedrock",
            "bedrock/converse",
            "https://bedrock-runtime.us-east-1.amazonaws.com",
            has_cloud_identity=True,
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
            alternates=True,
            embeddings_path="embeddings",
        ),
        Kind("groq", "Groq", "groq", "https://api.groq.com/openai/v1", max_tools=128),
        Kind("deepseek", "DeepSeek", "deepseek", "https://api.deepseek.com/v1", max_tools=128, alternates=True),
        Kind(
            "openrouter",
            "OpenRouter",
            "openrouter",
            "https://openrouter.ai/api/v1",
            embeddings_path="embeddings",
        ),
        Kind("xai", "xAI", "xai", "https://api.x.ai/v1"),
    )
}
