"""Host names: their public suffixes, and telling one from a mistyped file name."""

import os
from functools import cache

from publicsuffixlist import PublicSuffixList

from botstance._util.patterns import regex
from botstance._util.wording import without_credentials
from botstance.errors import InputError
from botstance.net.origin import Origin, parse_origin

_RESERVED_SUFFIXES = frozenset({"test", "localhost", "internal", "local", "example", "invalid"})
# Top-level domains that, at the end of a name, are more often a file's extension.
_FILE_EXTENSIONS = frozenset({"md", "py", "sh", "zip", "mov", "new", "save"})
# robots.dev, robots-old.de and shop-robots.prod, but not irobot.com.
_ROBOTS_FILE = regex(r"(?:^|\.)robots?(?:[-_0-9][^.]*)?\.[^.]+$|[-_]robots\.(?!com$)[^.]+$")
_AUTHORITY_END = regex(r"[/?#]")
_IP_ADDRESS = regex(r"\d+(?:\.\d+){3}(?::.*)?|\[.*:.*\].*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*")


def guess_origin(target: str) -> Origin:
    """The origin meant by a target that has no scheme and is no file. Raises InputError."""
    authority = _AUTHORITY_END.split(target.lower())[0]
    if _IP_ADDRESS.fullmatch(authority):
        return parse_origin(target)
    name, _, port = authority.partition(":")
    missing = f"{without_credentials(target)!r}: no such file"
    try:
        host = parse_origin(name).host
    except InputError:
        is_path = not name.strip(".~") or "\\" in target
        raise InputError(missing if is_path else f"{missing}, and not a valid host") from None

    labels = host.split(".")
    suffix = _public_suffixes().publicsuffix(host) if len(labels) > 1 else None
    if not (has_known_suffix(host) or port.isdigit()):
        could_be_site = "txt" not in labels and target.lower() == name
    elif _reads_as_file(target, host, suffix):
        could_be_site = True
    else:
        return parse_origin(target)
    if could_be_site and target.isprintable():
        missing += f" (for a site, write https://{without_credentials(target)})"
    raise InputError(missing)


def has_known_suffix(host: str) -> bool:
    """Whether the name ends in a real or reserved top-level domain."""
    name, _, last = host.rpartition(".")
    if not name:
        return host == "localhost"
    return last in _RESERVED_SUFFIXES or _public_suffixes().publicsuffix(host) is not None


def domain_of(authority: str) -> str:
    """The registered domain of a host, or else the host itself."""
    host = parse_origin(authority)
    return (not host.is_address and _public_suffixes().privatesuffix(host.host)) or host.host


def _reads_as_file(target: str, host: str, suffix: str | None) -> bool:
    folder, slash, _ = target.partition("/")
    # A mirror of a site is kept in a folder of the site's name.
    if slash and os.path.isdir(folder):
        return True
    if ".txt." in f"{host}.":
        return True
    if host.startswith("www."):
        return False
    return _ROBOTS_FILE.search(host) is not None or (suffix in _FILE_EXTENSIONS and not slash)


@cache
def _public_suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False, only_icann=True)
