"""Which of a harness's definitions get its secrets, and noticing when one would go to a new address."""

from collections.abc import Iterable, Iterator, Mapping

from primer_site.core.definitions.destinations import Destination
from primer_site.core.formats.interpolation import Path, strings_in
from primer_site.core.secrecy.masking import MASK
from primer_site.harnesses.bundles import Bundle, Item
from primer_site.harnesses.kinds import KINDS
from primer_site.harnesses.parameters import STAND_IN, references
from toolsets.models import SETTING_FIELDS, StoredToolset
from toolsets.servers.kinds import URL_FIELDS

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


def destinations_of(harness_id: str) -> list[Destination]:
    """What the harness has installed that sends a secret somewhere."""
    kinds = [kind for kind in KINDS if issubclass(kind.model, Destination)]
    return [row for kind in kinds for row in kind.rows.filter(managed_by=harness_id)]


def redirected(
    bundle: Bundle, kept: Mapping[str, str], before: list[Destination], after: list[Destination]
) -> set[str]:
    """The kept secrets that would go to a command or URL which does not have them yet."""
    items = {(item.kind.model, item.id): item for item in bundle.items}

    def had_it(row: Destination, secret: str) -> bool:
        return any(type(old) is type(row) and _holds(old, secret) and not row.has_moved_from(old) for old in before)

    return {
        name
        for row in after
        for _, name in _uses(items[type(row), row.id], bundle)
        if kept.get(name) and not had_it(row, kept[name])
    }


def shown_for_consent(toolset: StoredToolset, secrets: Iterable[str]) -> StoredToolset:
    """Only parameters are masked. A file must not be able to hide a part of its command by dressing it as a key."""

    def masked(text: str) -> str:
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text

    server = toolset.server
    urls = [toolset.real_address[name] for name in URL_FIELDS if toolset.real_address[name]]
    if server.spec and not server.spec.given.base_url:
        urls.append("(and the server that its spec names)")
    return StoredToolset(
        command=masked(server.command), args=list(map(masked, server.args)), url=masked("\n".join(urls))
    )


def _uses(item: Item, bundle: Bundle) -> Iterator[tuple[Path, str]]:
    for path, text in strings_in(item.values):
        yield from ((path, name) for name in references(text) if bundle.manifest.parameters[name].kind == "secret")


def _holds(row: Destination, secret: str) -> bool:
    texts = strings_in([row.real_address, *(getattr(row, name) for name in row.secret_fields)])
    return any(secret.strip() in text for _, text in texts)
