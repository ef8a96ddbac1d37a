"""The failures that a user can mend. A message is one line: what is wrong, where, and what to do."""

import re

OR_ALLOW = " or allow it with --max-unreadable"  # ends the advice on an unreadable record, where that option exists

_LOGIN = re.compile(r"(?P<scheme>[A-Za-z][\w+.:-]+://)(?P<login>[^/\s]*)@(?P<host>[^/\s?@]*)")
_WEB_QUERY = re.compile(r"(?P<address>https?://[^\s?]+)\?(?P<query>[^\s'\"]+)", re.IGNORECASE)
# A parameter that is named like a secret, or whose value is long enough to be one.
_SECRET_PARAMETER = re.compile(r"(?:^|&)[^=&]*(?:sig|token|key|secret|pass|pwd|credential|auth)|[^=&]{16}", re.I)
_CONTAINER_SCHEMES = ("abfs", "az", "wasb")  # in which `container@account` is an address


class SieveError(Exception):
    """The job cannot be done. The command line exits with 1."""

    def __init__(self, message: str) -> None:
        super().__init__(without_credentials(message))


class UsageError(SieveError):
    """The job was asked for wrongly. The command line exits with 2."""


def without_credentials(text: str) -> str:
    """Give a message with no password or signature in any of its URLs."""
    if "://" not in text:
        return text
    text = _LOGIN.sub(lambda url: url["scheme"] + url["host"] if _is_login(url) else url[0], text)
    return _WEB_QUERY.sub(lambda url: url["address"] if _SECRET_PARAMETER.search(url["query"]) else url[0], text)


def _is_login(url: re.Match[str]) -> bool:
    return ":" in url["login"] or not url["scheme"].startswith(_CONTAINER_SCHEMES)
