"""Version 1 of the prompts. Stored probers and studies depend on every word: never edit it."""

from collections.abc import Iterable, Sequence

from skillrag.loop.prompts.base import Prompts, few_shot, passage_line
from skillrag.model.requests import Request
from skillrag.trace import Passage

_OPEN_BOOK = (
    "Answer the question from the passages. First give the facts that settle it, in one line. "
    'Then write "Answer:" and the answer in a few words.'
)
_CLOSED_BOOK = (
    "Answer the question. First give the facts that settle it, in one line. "
    'Then write "Answer:" and the answer in a few words.'
)
# The open-book examples are invented, so that they teach reading and leak no fact. With nothing
# to go on, a small model copies the last one, so the one with a price comes first.
_OPEN_EXAMPLES = (
    (
        (
            ("Loans", "Members may borrow six books for 21 days. Late books incur a Band C fee."),
            ("Fee bands", "Band B is 2 pounds a day. Band C is 40 pence a day."),
        ),
        "I kept a library book too long. What will that cost me?",
        "Late books incur a Band C fee. Band C is 40 pence a day.\nAnswer: 40 pence a day",
    ),
    (
        (
            ("Lodestar Review", "The Lodestar Review is a quarterly founded in 1896."),
            ("The Wren", "The Wren is a weekly magazine, first printed in 1921."),
        ),
        "Which started first, the Lodestar Review or The Wren?",
        "The Lodestar Review started in 1896. The Wren started in 1921. "
        "1896 is earlier than 1921, so it is the Lodestar Review.\nAnswer: the Lodestar Review",
    ),
    (
        (
            ("Grey Harvest", "Grey Harvest is a 1954 film by Ilse Corran, starring Tom Ansby."),
            ("Tom Ansby", "Tom Ansby was an actor who died in Leeds."),
            ("Ilse Corran", "Ilse Corran (Graz, 1901 - Rome, 1988) was a director."),
        ),
        "Where did the director of Grey Harvest die?",
        "Grey Harvest was directed by Ilse Corran. Ilse Corran died in Rome.\nAnswer: Rome",
    ),
    (
        (
            ("Varn Bridge", "The Varn Bridge opened in 1932 and carries four lanes."),
            ("Varn Tunnel", "Begun in 1961, the Varn Tunnel opened to traffic on 9 May 1968."),
        ),
        "when did the varn tunnel open",
        "The Varn Tunnel opened to traffic on 9 May 1968.\nAnswer: 9 May 1968",
    ),
)
_CLOSED_EXAMPLES = (
    (
        "who wrote the novel kidnapped",
        "Kidnapped is by Robert Louis Stevenson.",
        "Robert Louis Stevenson",
    ),
    (
        "Which river flows through the capital of Portugal?",
        "The capital of Portugal is Lisbon. The Tagus flows through Lisbon.",
        "the Tagus",
    ),
    (
        "Who was born first, Brahms or Haydn?",
        "Brahms was born in 1833. Haydn was born in 1732. 1732 is before 1833, so Haydn was first.",
        "Haydn",
    ),
    ("Tell me how many sides a heptagon has.", "A heptagon has seven sides.", "seven"),
)
_REWRITE = (
    "A search failed because the question uses everyday words. Do not answer it. "
    "List the formal terms and synonyms that a handbook or an encyclopaedia would use."
)
_REWRITE_EXAMPLES = (
    (
        "How long before the landlord can throw me out for not paying?",
        "eviction, notice period, rent arrears, tenancy termination",
    ),
    (
        "who came up with the thing doctors use to listen to your chest",
        "stethoscope, inventor, invented, physician",
    ),
    (
        "My Orbis T4 keeps going dead when it's freezing outside. What should I do?",
        "Orbis T4, battery drain, shutdown, low temperature, cold weather",
    ),
    (
        "When is the next Harbour Lights show on telly?",
        "Harbour Lights, television series, episode, broadcast, premiere date",
    ),
)
_PLAN = (
    "Do not answer the question: split it into simple steps. Keep every name, and write #1 for "
    "the answer to step 1. If it compares two things, name them, and write X for either."
)
_PLAN_EXAMPLES = (
    (
        "Where did the director of Grey Harvest grow up?",
        "Find first: the director of Grey Harvest\n"
        "1. Who is the director of Grey Harvest?\n2. Where did #1 grow up?",
    ),
    (
        "Which started first, the Lodestar Review or The Wren?",
        "Compare: the Lodestar Review | The Wren\n1. When did X start?\nPick: the earlier",
    ),
    (
        "I just bought an Orbis T4. How many people live in the town where it's made?",
        "Find first: the town where the Orbis T4 is made\n"
        "1. In which town is the Orbis T4 made?\n2. How many people live in #1?",
    ),
    (
        "Which novel has the older author, Salt, Smoke and Rain or Tin Harbour?",
        "Compare: Salt, Smoke and Rain | Tin Harbour\n"
        "1. Who is the author of X?\n2. When was #1 born?\nPick: the earlier",
    ),
    (
        "phone number of whoever runs the team that issues locker keys",
        "Find first: the team that issues locker keys\n"
        "1. Which team issues locker keys?\n2. Who runs #1?\n3. What is the phone number of #2?",
    ),
    (
        "Do the owners of Orbis and Kestrel Audio both have the same nationality?",
        "Compare: Orbis | Kestrel Audio\n"
        "1. Who is the owner of X?\n2. What is the nationality of #1?\nPick: neither",
    ),
    (
        "During which years was the war in which the Varn Bridge was blown up?",
        "Find first: the war in which the Varn Bridge was blown up\n"
        "1. In which war was the Varn Bridge blown up?\n2. During which years was #1?",
    ),
    (
        "Who retired later, Per Holm or Ida Roe?",
        "Compare: Per Holm | Ida Roe\n1. When did X retire?\nPick: the later",
    ),
    (
        "Name Ida Roe's grandmother on her father's side.",
        "Find first: Ida Roe's father\n"
        "1. Who is the father of Ida Roe?\n2. Who is the mother of #1?",
    ),
    (
        "Does the Varn Bridge or the Varn Tunnel carry more cars?",
        "Compare: the Varn Bridge | the Varn Tunnel\n"
        "1. How many cars does X carry?\nPick: the larger",
    ),
    (
        "The singer of Tin Harbour had a part in what 1987 comedy about a lighthouse?",
        "Find first: the singer of Tin Harbour\n"
        "1. Who is the singer of Tin Harbour?\n"
        "2. In what 1987 comedy about a lighthouse did #1 have a part?",
    ),
    (
        "Are Tom Ansby and Ilse Corran both poets?",
        "Compare: Tom Ansby | Ilse Corran\n1. What is the occupation of X?\nPick: neither",
    ),
    (
        "Who is older, Ida Roe or Tom Ansby?",
        "Compare: Ida Roe | Tom Ansby\n1. When was X born?\nPick: the earlier",
    ),
    (
        "When did Per Holm's teacher retire?",
        "Find first: Per Holm's teacher\n"
        "1. Who is the teacher of Per Holm?\n2. When did #1 retire?",
    ),
    (
        "Whose founder is younger, Varn Steel or Orbis?",
        "Compare: Varn Steel | Orbis\n"
        "1. Who is the founder of X?\n2. When was #1 born?\nPick: the later",
    ),
)
_FOCUS = (
    "The passages are on topic but lack one detail. Do not answer the question. "
    "Say what is known, then write a short search for only the missing detail."
)
_FOCUS_EXAMPLES = (
    (
        "- [Loans] Members may borrow six books for 21 days. Late books incur a Band C fee.",
        "I'm a member and kept a library book too long. What will that cost me?",
        "Late books incur a Band C fee.\nMissing: Band C fee amount",
    ),
    (
        "- [Grey Harvest] Grey Harvest is a 1954 film by Ilse Corran, starring Tom Ansby.",
        "Where was the director of Grey Harvest born?",
        "The director is Ilse Corran.\nMissing: Ilse Corran birthplace",
    ),
    (
        "- [Varn Tunnel] The Varn Tunnel runs under the estuary and opened in 1968.",
        "The Varn Tunnel under the estuary took years to dig. What was the boring machine called?",
        "The tunnel opened in 1968.\nMissing: boring machine name",
    ),
)


def _answer(question: str, passages: Sequence[Passage], findings: Iterable[str]) -> Request:
    if passages:
        shots = [
            (_turn(asked, [Passage("", *passage) for passage in evidence]), reply)
            for evidence, asked, reply in _OPEN_EXAMPLES
        ]
    else:
        shots = [(_turn(asked), f"{why}\nAnswer: {it}") for asked, why, it in _CLOSED_EXAMPLES]
    instruction = _OPEN_BOOK if passages else _CLOSED_BOOK
    messages = few_shot(instruction, shots, _turn(question, passages))
    return Request(messages, " ".join(findings), 80, until=r"(?i)\banswer[*_ ]*:[\s*_]*[^\s*_].*\n")


def _turn(question: str, passages: Sequence[Passage] = ()) -> str:
    # Evidence comes first and grows at its end, so a later round reuses this one's cache.
    lines = [passage_line(passage) for passage in passages]
    evidence = "Passages:\n" + "\n".join(lines) + "\n\n" if lines else ""
    return f"{evidence}Question: {question}"


def _rewrite(question: str) -> Request:
    shots = [(_turn(asked), f"Formal terms: {reply}") for asked, reply in _REWRITE_EXAMPLES]
    return Request(few_shot(_REWRITE, shots, _turn(question)), "Formal terms:", 24, r"\S.*\n")


def _plan(question: str) -> Request:
    shots = [(_turn(asked), plan) for asked, plan in _PLAN_EXAMPLES]
    return Request(few_shot(_PLAN, shots, _turn(question)), "", 96, r"Pick:.*\n|\n3\..*\n")


def _focus(question: str, passages: Sequence[Passage]) -> Request:
    turn = "Passages:\n{}\n\nQuestion: {}".format
    shots = [(turn(lines, asked), f"Known: {reply}") for lines, asked, reply in _FOCUS_EXAMPLES]
    messages = few_shot(_FOCUS, shots, turn("\n".join(map(passage_line, passages)), question))
    return Request(messages, "Known:", 72, until=r"Missing[*_ ]*:[*_\s]*(.*\w.*)\n")


PROMPTS = Prompts(
    answer_id="34a60aef56fc",
    skills_id="a32cbc5d5f15",
    answer=_answer,
    rewrite=_rewrite,
    plan=_plan,
    focus=_focus,
    routing="That answer is probably wrong. Diagnose in one sentence why the passages did not "
    'settle the question. Then write "Skill:" and one of these.',
)
