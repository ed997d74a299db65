"""What the model is asked while drafting. The worked examples are invented."""

from skillrag.loop.prompts.base import few_shot
from skillrag.model.requests import Request
from skillrag.study.drafting.sentences import Sentence

_WRITE = (
    "Take a short answer from the text. Then write the question that a user would ask to get that "
    "answer. The user has not seen the text, so the question says in full what they want to know. "
    "It never contains the answer."
)
_WRITE_EXAMPLES = (
    (
        "Varnbox > Backups",
        "By default, old snapshots are kept for 30 days and then deleted.",
        "30 days",
        "How long does Varnbox keep old snapshots by default?",
    ),
    (
        "Travel > Expenses",
        "Claims over 200 pounds must be signed by the head of finance before they are paid.",
        "the head of finance",
        "Who has to sign a travel claim over 200 pounds?",
    ),
    (
        "Tools > Lodestar",
        "The --dry-run option makes lodestar list its changes without writing any file.",
        "--dry-run",
        "Which option makes lodestar list its changes without writing files?",
    ),
    (
        "Wren server > Queues",
        "To empty a queue before shutting down, call the wren.drain_queue() function.",
        "wren.drain_queue()",
        "Which function empties a queue before the Wren server shuts down?",
    ),
    (
        "Errors",
        "When a snapshot is damaged, restoring it raises a ChecksumError.",
        "ChecksumError",
        "What error is raised when I restore a damaged snapshot?",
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
    "Ask the same question in other words, as a user would put it. "
    "Keep its names and technical terms, and keep its meaning exactly."
)
_REWORD_EXAMPLES = (
    (
        "How long does Varnbox retain old snapshots by default?",
        "If I change nothing, for how long will Varnbox hold on to old snapshots?",
    ),
    (
        "Who must authorise an expense claim exceeding 200 pounds?",
        "Whose approval do I need for an expense claim of more than 200 pounds?",
    ),
    (
        "Which option makes lodestar list its changes without writing files?",
        "What flag lets me preview the changes of lodestar without saving files?",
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
    "Which customer first reported a damaged snapshot?",
)
_ONE_LINE = r"\S.*\n"


def write(sentence: Sentence) -> Request:
    shots = [
        (_turn(topic, text), f"Answer: {answer}\nQuestion: {question}")
        for topic, text, answer, question in _WRITE_EXAMPLES
    ]
    messages = few_shot(_WRITE, shots, _turn(sentence.topic, sentence.text))
    opening = f"Answer: {sentence.answer}\nQuestion:" if sentence.answer else "Answer:"
    return Request(messages, opening, 56, r"[?？]\s*$")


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
        for (topic, text, *_), question in zip(_WRITE_EXAMPLES, _BEYOND_QUESTIONS, strict=True)
    ]
    messages = few_shot(_BEYOND, shots, _turn(sentence.topic, sentence.text))
    return Request(messages, "Not answered:", 32, _ONE_LINE)


def _turn(topic: str, text: str) -> str:
    return f"Topic: {topic}\nText: {text}" if topic else f"Text: {text}"
