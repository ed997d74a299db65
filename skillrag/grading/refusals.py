"""Telling a refusal from an answer."""

import regex

REFUSAL = "I could not find this."
"""What a run says when it declines. A mark on a refusal is a mark on this answer."""

_SOURCE = r"(?:passages?|context|documents?|documentation|docs|texts?|sources?|information)"
_TELL = r"(?:say|state|mention|specify|contain|provide|include|cover|answer|give|indicate|address)"
_REFUSING = regex.compile(
    rf"""\b(?:i|we)(?:'m|\ am|\ are)?\ (?:really\ |simply\ )?
        (?:do\ not|don't|did\ not|didn't|can\ ?not|can't|could\ not|couldn't|not|(?:was\ )?unable)
        \ (?:able\ )?(?:to\ )?
        (?:know|find|answer|say|tell|determine|provide|locate|see|sure|certain|aware|have|help)\b
    | \b{_SOURCE}(?:\ \w+){{0,2}}\ (?:do(?:es)?\ not|do(?:es)?n't)
        \ (?:\w+ly\ )?{_TELL}\b
    | \b(?:none|neither)\ of\ the\ (?:\w+\ )?{_SOURCE}\ (?:\w+ly\ )?{_TELL}s?\b
    | \bquestion\ is\ (?:unrelated|not\ related)\ to\ the\ (?:\w+\ )?{_SOURCE}\b
    | (?:\bnot\ enough|\binsufficient|(?:^\W*|\bthere\ is\ )no(?:\ \w+)?)\ (?:information|context)\b
    | \bnot\ (?:\w+\ ){{1,2}}(?:in|by)\ the\ (?:\w+\ )?{_SOURCE}\b
    | ^\W*no(?:ne)?(?:\ \w+){{0,4}}\ (?:mentioned|(?:provided|given|stated)\ in\ the\ {_SOURCE})\W*$
    | \bcan(?:\ ?not|'t)\ be\ (?:answered|determined\ from)\b | \bnot\ answerable\b
    | ^\W*(?:unknown|unanswerable|no\ answer|no\ idea|can(?:\ ?not|'t)\ be\ determined|n/a
        |not\ (?:\w+ly\ )?(?:sure|known|found|stated|mentioned|specified|provided|given))\W*$
    # "Speed not specified" declines, while "The order is not specified" may be what a manual says.
    | ^(?:(?!(?:is|are|if|when|unless)\b)\w+\ ){{1,3}}not\ (?:stated|mentioned|specified)\W*$
    | 我不知道|^不知道|无法(?:回答|确定)|(?:没有|未能?)(?:找到|提及|提到)相关|文档中?(?:没有|未)""",
    regex.VERBOSE,
)
_CLAUSE = regex.compile(
    r"(?<=[.!?;])\s+|(?<=[。！？；])|\n+|,?\s+(?=but\b|however\b|\(not\b)|，(?=但)"
)
# "I Can't Help Myself" is a song.
_TITLE = regex.compile(r"\b(?:I|We) \p{Lu}[\p{Ll}']+ \p{Lu}\p{Ll}")
_COURTESY = regex.compile(
    r"\b(?:sorry|apologi[sz]e|please|could you|can you|you (?:may|might) want|as an ai)\b|抱歉"
)


def is_refusal(answer: str) -> bool:
    """It declines and offers nothing else: "I am not sure, but 1932" is an answer."""
    clauses = _CLAUSE.split(_TITLE.sub("", answer.strip().replace("’", "'")).lower())
    rest = [clause for clause in clauses if not _REFUSING.search(clause)]
    return len(rest) < len(clauses) and all(
        _COURTESY.search(clause) or not clause.strip() for clause in rest
    )
