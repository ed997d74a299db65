"""Equations in MathML and in Office's markup, written on one line as `x^2+(a+b)/2`."""

from collections import defaultdict
from typing import Any

from skillrag.ingest.notation import grouped

OFFICE_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"

_MATHML = {
    "mfrac": "{}/{}",
    "msup": "{}^{}",
    "msub": "{}_{}",
    "msubsup": "{}_{}^{}",
    "mover": "{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
    "mroot": "{}^(1/{})",
}
_OFFICE = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "sPre": "_{sub}^{sup} {e}",
    "limLow": "{e}_{lim}",
    "limUpp": "{e}^{lim}",
    "func": "{fName} {e}",
    "bar": "bar {e}",
}
_BETWEEN = {"mtable": "; ", "mtr": ", ", "m": "; ", "mr": ", ", "eqArr": "; "}


def mathml_text(node: Any) -> str:
    """Of a node in selectolax's tree. Its TeX source is preferred, where the page keeps it."""
    if node.tag == "math" and (tex := node.css_first("annotation[encoding$=tex]")):
        return str(tex.text()).strip()
    if source := node.attributes.get("alttext"):
        return str(source)
    children = [it for it in node.iter() if it.is_element_node and "annotation" not in it.tag]
    parts = [mathml_text(child) for child in children] or [node.text().strip()]
    if node.tag in _MATHML and _MATHML[node.tag].count("{}") == len(parts):
        return _MATHML[node.tag].format(*map(grouped, parts))
    text = _BETWEEN.get(node.tag, ", " if node.tag == "mfenced" else "").join(parts)
    return {"msqrt": f"√({text})", "mfenced": f"({text})"}.get(node.tag, text)


def office_math_text(node: Any) -> str:
    """Of an `oMath` element in a Word or PowerPoint file."""
    name = node.tag.rpartition("}")[2]
    if name in ("t", "del"):
        return (node.text or "") if name == "t" else ""

    def sign(kind: str, default: str) -> str:
        found = node.find(f"{OFFICE_MATH}{name}Pr/{OFFICE_MATH}{kind}")
        return default if found is None else str(found.get(f"{OFFICE_MATH}val", default))

    parts = [(it.tag.rpartition("}")[2], office_math_text(it)) for it in node.iterchildren("*")]
    texts = [text for part, text in parts if not part.endswith("Pr")]
    named = defaultdict(str, {part: grouped(text) for part, text in parts})
    if name in _OFFICE:
        return _OFFICE[name].format_map(named)
    if name == "d":
        return sign("begChr", "(") + sign("sepChr", "|").join(texts) + sign("endChr", ")")
    if name == "rad":
        return f"{named['e']}^(1/{named['deg']})" if named["deg"] else f"√{named['e']}"
    if name == "nary":
        limits = (
            f"{mark}{named[part]}" for mark, part in (("_", "sub"), ("^", "sup")) if named[part]
        )
        return f"{sign('chr', '∫')}{''.join(limits)} {named['e']}"
    return _BETWEEN.get(name, "").join(texts) + (sign("chr", "\u0302") if name == "acc" else "")
