"""Removal of tokens and passwords from logs, errors, reports and raster tags."""

from __future__ import annotations

import re

_SECRET_PATTERNS = [
    # A URL's query, and the user and password before its host.
    (re.compile(r"""((?:://|/vsi\w+)[^\s?'"]*\?)(?!…)[^\s'"]*[^\s'".,:;)]"""), r"\1…"),
    (re.compile(r"""(\?)\w[\w.-]*=[^\s'"]*[^\s'".,:;)]"""), r"\1…"),
    (re.compile(r"(://)[^/\s]+@"), r"\1…@"),
    # A cloud layer's source in QGIS, and a database's connection string.
    (re.compile(r"(\|credential:\w+=)[^|\s]+"), r"\1…"),
    (
        re.compile(r"""(?i)((?:password|passwd|pwd|token|secret|api_?key)=)('[^']*'|"[^"]*"|[^\s;|]+)"""),
        r"\1…",
    ),
]


def redact_secrets(text: str) -> str:
    """Return `text` with URL queries and credentials replaced by an ellipsis."""
    for pattern, replacement in _SECRET_PATTERNS:
        text = pattern.sub(replacement, text)
    return text
