"""MDX without its JavaScript. What a component is given as properties becomes text."""

import re

import regex

_CODE = r"(?P<code>^[ \t]*(?P<fence>```+|~~~+).*?(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]+`)"
_IMPORT = r"""import\s+(?:[\w{*][^\n]*['"];?[ \t]*$|[{'"])"""
_MODULE = rf"^(?:{_IMPORT}|export\s+(?:const|default|function|\{{)).*?(?:\n[ \t]*\n|\Z)"
_VALUE = r""""[^"]*"|'[^']*'|(?P<braces>\{(?:[^{}]++|(?&braces))*+\})"""
_PROPERTY = rf"\s+(?P<name>[\w-]+)(?P<value>=(?:{_VALUE})|)"
_COMPONENT = rf"<(?P<tag>[A-Z][\w.]*)(?:{_PROPERTY})*+\s*/?>|</[A-Z][\w.]*>"
_MDX = regex.compile(rf"{_CODE}|{_MODULE}|\{{/\*.*?\*/\}}|{_COMPONENT}", regex.M | regex.S)
_STYLING = {"className", "class", "style", "icon", "key", "id", "groupId", "href", "src", "cols"}


def without_components(text: str) -> str:
    closed = set(re.findall(r"</([A-Z][\w.]*)>", text))

    def shown(found: regex.Match[str]) -> str:
        # `List<String>` is no component.
        is_placeholder = found[0] == f"<{found['tag']}>" and found["tag"] not in closed
        if found["code"] or is_placeholder:
            return str(found[0])
        pairs = zip(found.captures("name"), found.captures("value"), strict=True)
        named = (
            f"{name}: {value[2:-1]}" if value else name
            for name, value in pairs
            if name not in _STYLING
        )
        words = " ".join("; ".join(named).split())
        in_prose = text[text.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
        if in_prose or not words:
            return f"({words}) " if words else "\n" * (not in_prose)
        return f"\n\n{words}\n\n"

    return str(_MDX.sub(shown, text))
