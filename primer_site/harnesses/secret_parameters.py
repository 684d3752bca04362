"""Which of a harness's toolsets get its secrets, and noticing when one would go to a new address."""

from collections.abc import Iterable, Iterator, Mapping

from agents.workspaces.models import Repository
from primer_site.core.formats.interpolation import Path, strings_in
from primer_site.core.secrecy.masking import MASK
from primer_site.harnesses.bundles import Bundle, Item
from primer_site.harnesses.parameters import STAND_IN, references
from toolsets.models import SETTING_FIELDS, StoredToolset
from toolsets.models.servers import URL_FIELDS
from toolsets.web.models import SearchService

STAND_IN_URL = f"https://{STAND_IN}.invalid/"


def stand_ins(bundle: Bundle) -> dict[str, str]:
    """For a preview, which needs no secret. One that a URL starts with must read as a URL."""
    toolsets = [item for item in bundle.items if item.kind.model is StoredToolset]
    urls = [str(item.values.get(name, "")) for item in toolsets for name in URL_FIELDS]
    first_in_urls = [name for url in urls if url.startswith("${{") for name in references(url)[:1]]
    return dict.fromkeys(bundle.manifest.parameters, STAND_IN) | dict.fromkeys(first_in_urls, STAND_IN_URL)


def mark_secrets(toolset: StoredToolset, item: Item, bundle: Bundle, values: Mapping[str, str]) -> None:
    """Have the toolset hide what came from a secret parameter, whatever it looks like."""
    uses = list(_uses(item, bundle))
    toolset.known_secrets = [values[name].strip() for path, name in uses if path[0] in toolset.address_fields]
    toolset.secret_names = sorted({str(path[-1]) for path, _ in uses if path[0] in SETTING_FIELDS})
    # The file gives every value. Those that come from a kept parameter are judged by `redirected`.
    toolset.secrets_given = toolset.secret_fields


def redirected(
    bundle: Bundle, kept: Mapping[str, str], before: list[StoredToolset], after: list[StoredToolset]
) -> set[str]:
    """The kept secrets that would go to a command or URL which does not have them yet."""
    items = {item.id: item for item in bundle.items if item.kind.model is StoredToolset}
    return {
        name
        for toolset in after
        for _, name in _uses(items[toolset.id], bundle)
        if kept.get(name) and not any(_holds(old, kept[name]) and not toolset.has_moved_from(old) for old in before)
    }


def redirected_search_keys(bundle: Bundle, kept: Mapping[str, str], before: SearchService | None) -> set[str]:
    """The same for the search service. Call it once the harness is applied."""
    after = SearchService.objects.first()
    is_as_before = before and after and (before.address, before.api_key) == (after.address, after.api_key)
    items = [item for item in bundle.items if item.kind.model is SearchService and not is_as_before]
    return {name for item in items for _, name in _uses(item, bundle) if kept.get(name)}


def shown_for_consent(toolset: StoredToolset, secrets: Iterable[str]) -> StoredToolset:
    """Only parameters are masked. A file must not be able to hide a part of its command by dressing it as a key."""

    def masked(text: str) -> str:
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    server = toolset.server
    urls = [toolset.real_address[name] for name in URL_FIELDS if toolset.real_address[name]]
    if server.spec and not server.spec.given.base_url:
        urls.append("the server that its spec names")
    return StoredToolset(
        command=masked(server.command), args=list(map(masked, server.args)), url=masked("\n".join(urls))
    )


def redirected_tokens(bundle: Bundle, kept: Mapping[str, str], before: list[Repository]) -> set[str]:
    """The kept secrets that would go to a new repository URL. Call it once the harness is applied."""
    sent = {(old.url, old.token) for old in before}
    moved = {row.id for row in Repository.objects.all() if (row.url, row.token) not in sent}
    items = [item for item in bundle.items if item.kind.model is Repository and item.id in moved]
    return {name for item in items for _, name in _uses(item, bundle) if kept.get(name)}


def _uses(item: Item, bundle: Bundle) -> Iterator[tuple[Path, str]]:
    for path, text in strings_in(item.values):
        yield from ((path, name) for name in references(text) if bundle.manifest.parameters[name].kind == "secret")


def _holds(toolset: StoredToolset, secret: str) -> bool:
    texts = strings_in([toolset.real_address, toolset.env, toolset.headers, toolset.oauth_client_secret])
    return any(secret.strip() in text for _, text in texts)
