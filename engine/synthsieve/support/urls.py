"""URLs without their credentials, which is the only way that results and messages give them.

A URL is made public as soon as it is given. This process remembers what was taken off, and puts it back for each
request. Another process, such as a later `filter`, learns it from SYNTHSIEVE_URLS.
"""

import os
import re
from pathlib import Path
from typing import TypeVar

from synthsieve.errors import without_credentials

URLS_VARIABLE = "SYNTHSIEVE_URLS"

Name = TypeVar("Name", bound=str | Path)

_URL = re.compile(r"[A-Za-z][\w+.:-]+://")

_logins: dict[str, str] = {}  # each server with its login, by its public form
_queries: dict[str, str] = {}  # by address


def is_url(name: str | Path) -> bool:
    return isinstance(name, str) and _URL.match(name) is not None


def without_query(name: str) -> str:
    """Give a web address up to its `?`. In any other name that is an ordinary character, or a glob's."""
    return name.partition("?")[0] if name.lower().startswith(("http://", "https://")) else name


def made_public(name: Name) -> Name | str:
    """Give a URL without its credentials, which `with_credentials` puts back. Any other name is given as it is."""
    if not is_url(name):
        return name
    url, public = str(name), without_credentials(str(name))
    if (server := _server(url)) != _server(public):
        _logins[_server(public)] = server
    if "?" in url and "?" not in public:
        _queries[public] = url.partition("?")[2]
    return public


def with_credentials(url: str) -> str:
    """Give the URL to send a request to."""
    for given in os.environ.get(URLS_VARIABLE, "").split():
        made_public(given)
    server = _server(url)
    whole = _logins.get(server, server) + url.removeprefix(server)
    return f"{whole}?{_queries[url]}" if url in _queries else whole


def _server(url: str) -> str:
    """Give the URL up to its path."""
    return "/".join(url.split("/")[:3])
