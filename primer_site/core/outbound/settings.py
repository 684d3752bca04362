"""The proxy and the certificate authorities for all that primer connects to.

Each library and program reads its own variables, in its own way. So start-up reads them once, and writes the result
back to the environment in every spelling.
"""

import hashlib
import os
import re
import ssl
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import unquote, urlsplit

import certifi
from django.core.exceptions import ImproperlyConfigured

from primer_site.core.secrecy import logs

CA_FILE, CA_FOLDER, GIT_CA_FILE = "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"
CA_VARIABLES = (CA_FILE, "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", GIT_CA_FILE)
PROXY_VARIABLES = ("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
DEFAULT_PORTS = {"http": 80, "https": 443}


def unify_environment(data_dir: Path) -> None:
    """Call it once, before any client is made. Raises ImproperlyConfigured."""
    variables = _proxy_variables() | _ca_variables(data_dir)
    for name in (*PROXY_VARIABLES, "ALL_PROXY", "all_proxy"):
        os.environ.pop(name, None)
    os.environ.update(variables)
    logs.hide(proxy_passwords())


def child_environment() -> dict[str, str]:
    """For a program that inherits nothing else from primer."""
    variables = {name: os.environ[name] for name in (*PROXY_VARIABLES, *CA_VARIABLES) if name in os.environ}
    # Node reads the proxy variables only when it is told to.
    return variables | ({"NODE_USE_ENV_PROXY": "1"} if _proxies() else {})


def proxy_for(url: str) -> str | None:
    """None means a direct connection."""
    proxy = os.environ.get(f"{url.partition(':')[0].lower()}_proxy")
    return proxy if proxy and not is_exempt_from_proxy(url) else None


def is_exempt_from_proxy(url: str) -> bool:
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or DEFAULT_PORTS.get(parts.scheme)
    return any(_covers(entry, host, port) for entry in os.environ.get("no_proxy", "").lower().split(","))


def proxy_passwords() -> list[str]:
    passwords = [password for proxy in _proxies() if (password := urlsplit(proxy).password)]
    return [*passwords, *map(unquote, passwords)]


def tls_context() -> ssl.SSLContext:
    """For HTTP clients. It is shared, since loading the authorities takes tens of milliseconds."""
    return _context_trusting(os.environ.get(CA_FILE))


@lru_cache(maxsize=1)
def _context_trusting(bundle: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=bundle)


def _proxies() -> list[str]:
    return [os.environ[name] for name in ("http_proxy", "https_proxy") if os.environ.get(name)]


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Whether one entry of NO_PROXY names this host, a domain above it, or a network that holds it."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    name = entry.removesuffix(f":{port}").lstrip(".").strip("[]")
    return entry == "*" or (bool(name) and f".{host}".endswith(f".{name}"))


def _proxy_variables() -> dict[str, str]:
    given = urllib.request.getproxies_environment()
    variables = {}
    for scheme in DEFAULT_PORTS:
        source = scheme if given.get(scheme, "").strip() else "all"
        if proxy := given.get(source, "").strip():
            variables[f"{scheme}_proxy"] = _checked_proxy(proxy, f"{source.upper()}_PROXY")
    if entries := given.get("no", "").replace(",", " ").split():
        # Some clients take .example.com for its subdomains alone, and others take example.com for itself alone.
        spellings = [each for entry in entries for each in (entry.removeprefix("*"), entry.lstrip("*."))]
        variables["no_proxy"] = "*" if "*" in entries else ",".join(dict.fromkeys(spellings))
    return variables | {name.upper(): value for name, value in variables.items()}


def _checked_proxy(proxy: str, variable: str) -> str:
    url = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        if (parts := urlsplit(url)).scheme in DEFAULT_PORTS and parts.hostname and parts.port != 0:
            return url
    raise ImproperlyConfigured(f"{variable} must look like http://proxy.example.com:3128. SOCKS is not supported.")


def _ca_variables(data_dir: Path) -> dict[str, str]:
    """Each names one bundle, of the public authorities, the system's, and those that any of the variables named."""
    system = ssl.get_default_verify_paths()
    trusted = _certificates_in([certifi.where(), system.openssl_cafile, system.openssl_capath])
    named = {name: path for name in (*CA_VARIABLES, CA_FOLDER) if (path := os.environ.get(name, "").strip())}
    for name, path in named.items():
        found = _certificates_in(path.split(os.pathsep))
        # The others may be left over from some other program's set-up.
        if name == CA_FILE and not found:
            raise ImproperlyConfigured(f"{name} must name a readable file of PEM certificates, and is {path}.")
        if added := found - trusted:
            try:
                ssl.create_default_context(cadata="\n".join(added))
            except ssl.SSLError:
                raise ImproperlyConfigured(f"{name} names {path}, which holds a damaged certificate.") from None
            trusted |= added
    bundle = _written("\n".join(sorted(trusted)) + "\n", data_dir / "authorities")
    # git's variable would override an authority in git's own configuration.
    return {name: str(bundle) for name in CA_VARIABLES if named or name != GIT_CA_FILE}


def _certificates_in(places: Iterable[str]) -> set[str]:
    """A place is a file, or a folder with OpenSSL's hashed names."""
    found = set()
    for place in map(Path, places):
        with suppress(OSError):
            for file in place.glob("*.[0-9]") if place.is_dir() else [place]:
                with suppress(OSError):
                    found.update(CERTIFICATE.findall(file.read_text("ascii", errors="replace")))
    return found


def _written(text: str, folder: Path) -> Path:
    """Named for its content, since hosts with different authorities may share the folder."""
    path = folder / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.pem"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        with NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(text)
        Path(draft.name).replace(path)
    return path
