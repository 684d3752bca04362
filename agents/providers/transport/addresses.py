"""Where a request goes at Azure and at Vertex AI, whose addresses name more than a route."""

import json
from urllib.parse import quote, urlencode

from agents.providers.endpoint import Endpoint


def openai_url(endpoint: Endpoint, route: str) -> str:
    if endpoint.kind.name != "azure":
        return f"{endpoint.base_url}/{route}"
    if endpoint.api_version in ("", "v1"):
        return f"{endpoint.base_url}/openai/v1/{route}"
    deployment = "" if route == "responses" else f"deployments/{quote(endpoint.model, safe='')}/"
    return f"{endpoint.base_url}/openai/{deployment}{route}?{urlencode({'api-version': endpoint.api_version})}"


def vertex_url(endpoint: Endpoint, publisher: str, method: str) -> str:
    """A base URL that names no project gets the service account's, in the region of its host."""
    base = endpoint.base_url
    if "/projects/" not in base:
        base = f"{base.removesuffix('/v1')}/v1"
        if endpoint.api_key.startswith("{"):
            region, is_regional, _ = base.partition("//")[2].partition("-aiplatform.")
            project = quote(json.loads(endpoint.api_key)["project_id"], safe="")
            base += f"/projects/{project}/locations/{region if is_regional else 'global'}"
    return f"{base}/publishers/{publisher}/models/{quote(endpoint.model, safe='@')}:{method}"
