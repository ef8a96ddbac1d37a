"""URLs without their credentials, which is the only way that results and messages give them.

A URL is made public as soon as it is given. This process remembers what was taken off, and puts it back for each
request. Another process, such as a later `filter`, learns it from SYNTHSIEVE_URLS.
"""

import os
import re
from pathlib import Path
from typing import TypeVar

URLS_VARIABLE = "SYNTHSIEVE_URLS"

Name = TypeVar("Name", bound=str | Path)

_URL = re.compile(r"[A-Za-z][\w+.:-]+://")
_LOGIN = re.compile(r"(?P<scheme>[A-Za-z][\w+.:-]+://)(?P<login>[^/\s]*)@(?P<host>[^/\s?@]*)")
_WEB_QUERY = re.compile(r"(?P<address>https?://[^\s?]+)\?(?P<query>[^\s'\"]+)", re.IGNORECASE)
# A parameter that is named like a secret, or whose value is long enough to be one.
_SECRET_PARAMETER = re.compile(r"(?:^|&)[^=&]*(?:sig|token|key|secret|pass|pwd|credential|auth)|[^=&]{16}", re.I)
_CONTAINER_SCHEMES = ("abfs", "az", "wasb")  # in which `container@account` is an address

_logins: dict[str, str] = {}  # by scheme and host
_queries: dict[str, str] = {}  # by address


def is_url(name: str | Path) -> bool:
    return isinstance(name, str) and _URL.match(name) is not None


def without_query(name: str) -> str:
    """Give a web address up to its `?`. In any other name that is an ordinary character, or a glob's."""
    return name.partition("?")[0] if name.lower().startswith(("http://", "https://")) else name


def without_credentials(text: str) -> str:
    """Give the text with no password or signature in any of its URLs."""
    if "://" not in text:
        return text
    text = _LOGIN.sub(lambda url: url["scheme"] + url["host"] if _is_login(url) else url[0], text)
    return _WEB_QUERY.sub(lambda url: url["address"] if _SECRET_PARAMETER.search(url["query"]) else url[0], text)


def made_public(name: Name) -> Name | str:
    """Give a URL without its credentials, which `with_credentials` puts back. Any other name is given as it is."""
    if not is_url(name):
        return name
    url, public = str(name), without_credentials(str(name))
    if (login := _LOGIN.match(url)) and _is_login(login):
        _logins[login["scheme"] + login["host"]] = login["login"]
    if "?" in url and "?" not in public:
        _queries[public] = url.partition("?")[2]
    return public


def with_credentials(url: str) -> str:
    """Give the URL to send a request to."""
    for given in os.environ.get(URLS_VARIABLE, "").split():
        made_public(given)
    scheme, _, rest = url.partition("://")
    login = _logins.get(f"{scheme}://{rest.partition('/')[0]}")
    signed = f"{rest}?{_queries[url]}" if url in _queries else rest
    return f"{scheme}://{login}@{signed}" if login else f"{scheme}://{signed}"


def _is_login(url: re.Match[str]) -> bool:
    return ":" in url["login"] or not url["scheme"].startswith(_CONTAINER_SCHEMES)
