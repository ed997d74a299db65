import pytest

from skillrag.errors import SkillRagError
from skillrag.model.chat import Chat
from skillrag.model.requests import Request
from skillrag.trace import Message
from tests.model.conftest import TEMPLATE, _tokenizer

ASKED = (Message("user", "Which?"),)


def test_options_that_begin_alike_are_weighed_where_they_first_differ():
    chat = Chat(_tokenizer(), None)
    request = Request(ASKED, "Skill:", 1, options=(" rewrite", " reread", " refocus"))
    assert chat.decode(chat.prompt(request)).endswith("Skill: re")
    assert chat.decode(chat.option_ids(request)) == "wrf"


@pytest.mark.parametrize("options", [(" ab", " ac", " x"), (" exit", " exits")])
def test_options_that_no_one_token_tells_apart_are_refused(options):
    with pytest.raises(SkillRagError, match="cannot tell"):
        Chat(_tokenizer(), None).option_ids(Request(ASKED, options=options))


@pytest.mark.parametrize("call", ["strftime_now('%d %B %Y')", 'strftime_now("%d %B %Y")'])
def test_a_template_that_inserts_today_always_gets_the_same_day(call):
    tokenizer = _tokenizer()
    tokenizer.chat_template = (
        f"{{% if strftime_now is defined %}}{{{{ {call} }}}}{{% endif %}}{TEMPLATE}"
    )
    chat = Chat(tokenizer, None)
    assert chat.decode(chat.prompt(Request(ASKED))).startswith("01 January 2026")
