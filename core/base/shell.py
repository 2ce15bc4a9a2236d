"""Quoting of arguments for the shell of the operating system."""

from __future__ import annotations

import os
import re
import shlex


def quote_argument(text: str) -> str:
    """Return `text` as one argument of a command: for cmd.exe on Windows, and for a POSIX shell elsewhere.

    cmd.exe still expands %NAME% within the quotes if a variable of that name is set.
    """
    if os.name != "nt":
        return shlex.quote(text)
    if re.fullmatch(r"[\w=:./\\+-]+", text, re.ASCII):
        return text
    # Quotes in the text, and backslashes before any quote, are doubled.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text).replace('"', '""')
    return f'"{escaped}"'
