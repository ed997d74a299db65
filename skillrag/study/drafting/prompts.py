"""What the model is asked while drafting. The worked examples are invented."""

from skillrag.loop.prompts.base import few_shot
from skillrag.model.requests import Request
from skillrag.study.drafting.sentences import Sentence

_WRITE = (
    "Write one question that a user might ask, and that the text answers. The user has not seen "
    "the text, so the question must name what it is about. Then copy the answer from the text, "
    "in as few words as possible."
)
_WRITE_EXAMPLES = (
    (
        "Varnbox > Backups",
        "By default, old snapshots are kept for 30 days and then deleted.",
        "How long does Varnbox keep old snapshots by default?\nAnswer: 30 days",
    ),
    (
        "Travel > Expenses",
        "Claims over 200 pounds must be signed by the head of finance before they are paid.",
        "Who has to sign a travel claim over 200 pounds?\nAnswer: the head of finance",
    ),
    (
        "Tools > Lodestar",
        "The --dry-run option makes lodestar list its changes without writing any file.",
        "Which option makes lodestar list its changes without writing files?\nAnswer: --dry-run",
    ),
    (
        "Wren server > Configuration",
        "Settings are read from /etc/wren/wren.conf, which only root may edit.",
        "Which file does the Wren server read its settings from?\nAnswer: /etc/wren/wren.conf",
    ),
)
_READ = "Answer the question from the text, in as few words as possible."
_READ_EXAMPLES = (
    (
        "Late books incur a Band C fee. Band B is 2 pounds a day. Band C is 40 pence a day.",
        "How much is the Band C fee?",
        "40 pence a day",
    ),
    (
        "Use wrenctl to stop the server. Its logs are rotated by logturn every night.",
        "Which tool rotates the server's logs?",
        "logturn",
    ),
)
_REWORD = (
    "Ask the same question as a newcomer would, in other, everyday words. "
    "Keep its names, and keep its meaning."
)
_REWORD_EXAMPLES = (
    (
        "How long does Varnbox retain old snapshots by default?",
        "If I change nothing, when does Varnbox throw away my earlier backups?",
    ),
    (
        "Who must authorise an expense claim exceeding 200 pounds?",
        "Whose approval do I need to get back more than 200 pounds that I spent?",
    ),
    (
        "Which option makes lodestar list its changes without writing files?",
        "What flag lets me preview what lodestar would do, without saving anything?",
    ),
)
_BEYOND = (
    "Write one question about the same subject that the text does not answer. "
    "Name the subject, and ask for a detail that manuals leave out."
)
_BEYOND_QUESTIONS = (
    "How many customers paid for Varnbox last year?",
    "Which bank pays out the travel claims?",
    "In which city was lodestar invented?",
    "How many watts does an idle Wren server draw?",
)
_ONE_LINE = r"\S.*\n"


def write(sentence: Sentence) -> Request:
    shots = [(_turn(topic, text), f"Question: {reply}") for topic, text, reply in _WRITE_EXAMPLES]
    messages = few_shot(_WRITE, shots, _turn(sentence.topic, sentence.text))
    return Request(messages, "Question:", 56, r"Answer:.*\S.*\n")


def read(sentence: Sentence, question: str) -> Request:
    turn = "Text: {}\nQuestion: {}".format
    shots = [(turn(text, asked), f"Answer: {reply}") for text, asked, reply in _READ_EXAMPLES]
    messages = few_shot(_READ, shots, turn(sentence.in_context, question))
    return Request(messages, "Answer:", 24, _ONE_LINE)


def reword(question: str) -> Request:
    shots = [(f"Question: {asked}", f"Reworded: {reply}") for asked, reply in _REWORD_EXAMPLES]
    return Request(few_shot(_REWORD, shots, f"Question: {question}"), "Reworded:", 40, _ONE_LINE)


def beyond(sentence: Sentence) -> Request:
    shots = [
        (_turn(topic, text), f"Not answered: {question}")
        for (topic, text, _), question in zip(_WRITE_EXAMPLES, _BEYOND_QUESTIONS, strict=True)
    ]
    messages = few_shot(_BEYOND, shots, _turn(sentence.topic, sentence.text))
    return Request(messages, "Not answered:", 32, _ONE_LINE)


def _turn(topic: str, text: str) -> str:
    return f"Topic: {topic}\nText: {text}" if topic else f"Text: {text}"
