"""Names in double quotes, which all forms write alike."""

import re

QUOTED = r'"(?:[^"\\]|\\[\s\S])*"'


def unquote(name: str) -> str:
    """A backslash escapes a quote, a backslash or the end of a line. Before anything else it is itself."""
    return re.sub(r'\\(?:(["\\])|\n)', r"\1", name[1:-1]) if name.startswith('"') else str(name)
