"""The answer prompt and its parser. Any change to the prompt voids probers and recordings."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from skillrag.loop.kit import Program
from skillrag.model.requests import Reply, Request
from skillrag.trace import Message, Passage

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

_MARKER = re.compile(r"\banswer[*_ ]*[:：]", re.IGNORECASE)
_STATED = re.compile(r"\bthe answer is (?!in (?:the )?passage)(.+)", re.IGNORECASE)
_END_OF_ANSWER = r"(?i)\banswer[*_ ]*:[\s*_]*[^\s*_].*\n"
_MAX_TOKENS = 80
_MAX_ANSWER_TOKENS = 20


def answer_request(
    question: str, passages: Sequence[Passage], findings: Iterable[str] = ()
) -> Request:
    """With findings, the reply opens with them and the model goes on from there."""
    if passages:
        shots = [
            (_turn(asked, [Passage("", *passage) for passage in evidence]), reply)
            for evidence, asked, reply in _OPEN_EXAMPLES
        ]
    else:
        shots = [(_turn(asked), f"{why}\nAnswer: {it}") for asked, why, it in _CLOSED_EXAMPLES]
    instruction = _OPEN_BOOK if passages else _CLOSED_BOOK
    messages = few_shot(instruction, shots, _turn(question, passages))
    return Request(messages, " ".join(findings), _MAX_TOKENS, _END_OF_ANSWER)


def answer(request: Request) -> Program[Reply]:
    """The reply to an answer prompt. One that never gets to its answer is brought to it."""
    reply: Reply = yield request
    if _MARKER.search(reply.text) and parse_answer(reply.text):
        return reply
    # Otherwise a ramble would be scored as the answer, and length alone would earn ACC.
    so_far = _MARKER.split(reply.text)[0].rstrip(" \n*") + "\nAnswer:"
    ending: Reply = yield Request(
        request.messages, request.opening + so_far, _MAX_ANSWER_TOKENS, until=r"\w.*\n"
    )
    return replace(reply, text=so_far).followed_by(ending)


def reasoning_of(text: str) -> str:
    """What a reply says before its answer, on one line."""
    return " ".join(_MARKER.split(text)[0].strip(" \n*").split())


def few_shot(instruction: str, shots: Sequence[tuple[str, str]], task: str) -> tuple[Message, ...]:
    """Worked examples as earlier turns. Gemma has no system role, so the first turn instructs."""
    turns = [turn for shot in shots for turn in shot] + [task]
    turns[0] = f"{instruction}\n\n{turns[0]}"
    return tuple(Message("assistant" if i % 2 else "user", turn) for i, turn in enumerate(turns))


def passage_line(passage: Passage) -> str:
    # On one line, so that a passage cannot pose as the prompt's own "Question:" line.
    title = f"[{passage.title}] " if passage.title else ""
    return " ".join(f"- {title}{passage.text}".split())


def prompt_digest() -> str:
    samples = (
        answer_request("?", []),
        answer_request("?", [Passage("", "t", "p"), Passage("", "", "f")], ["a.", "b."]),
    )
    return hashlib.sha256(repr(samples).encode()).hexdigest()[:12]


def parse_answer(text: str) -> str:
    """The short answer in a reply, without reasoning or Markdown."""
    *reasoning, rest = _MARKER.split(text)
    lines = [line for line in map(_plain, rest.splitlines()) if line]
    if reasoning:
        return lines[0] if lines else ""
    if stated := _STATED.search(text):
        return _plain(stated.group(1))
    return lines[-1] if lines else ""


def _turn(question: str, passages: Sequence[Passage] = ()) -> str:
    # Evidence comes first and grows at its end, so a later round reuses this one's cache.
    lines = [passage_line(passage) for passage in passages]
    evidence = "Passages:\n" + "\n".join(lines) + "\n\n" if lines else ""
    return f"{evidence}Question: {question}"


def _plain(line: str) -> str:
    return line.replace("**", "").strip(" \t\r*_`")
