"""Requests as token ids. Text from users and documents never becomes a control token."""

import re
from datetime import datetime
from threading import Lock
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.model.prefixes import common_length
from skillrag.model.requests import Request

_END_OF_TURN = ("<end_of_turn>", "<|im_end|>", "<|eot_id|>", "<|end|>")
# Some templates insert today's date, and a stored generation must not depend on its day.
_TEMPLATE_DATE = datetime(2026, 1, 1)
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


class Chat:
    def __init__(self, tokenizer: Any, end_ids: int | list[int] | None) -> None:
        self._tokenizer = tokenizer
        self._template = _TODAY.sub(
            lambda call: repr(_TEMPLATE_DATE.strftime(call[2])), tokenizer.get_chat_template()
        )
        # Encoding switches an option inside the tokenizer, so threads must take turns.
        self._lock = Lock()
        added = tokenizer.get_added_vocab()
        declared = end_ids if isinstance(end_ids, list) else [end_ids]
        ends = [tokenizer.eos_token_id, *declared, *(added.get(name) for name in _END_OF_TURN)]
        self.end_ids = frozenset(token for token in ends if token is not None)

    def __reduce__(self) -> tuple[Any, ...]:
        # A Ray worker sends its chat to the calling machine, and a lock cannot travel.
        return Chat, (self._tokenizer, list(self.end_ids))

    def prompt(self, request: Request) -> list[int]:
        messages = [{"role": turn.role, "content": turn.content} for turn in request.messages]
        with self._lock:
            turns = self._tokenizer.apply_chat_template(
                messages,
                add_generation_prompt=True,
                sanitize_control_tokens=True,
                enable_thinking=False,
                chat_template=self._template,
            )
        return [*turns["input_ids"], *self._opening(request)[0]]

    def option_ids(self, request: Request) -> list[int]:
        """The first token in which the options differ. The prompt ends with those before it."""
        return self._opening(request)[1]

    def encode(self, text: str) -> list[int]:
        return list(self._plain(text)["input_ids"])

    def decode(self, tokens: list[int]) -> str:
        with self._lock:
            return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def clip(self, text: str, tokens: int) -> str:
        offsets = self._plain(text, return_offsets_mapping=True)["offset_mapping"]
        return text if len(offsets) <= tokens else text[: offsets[tokens][0]]

    def _opening(self, request: Request) -> tuple[list[int], list[int]]:
        opening, firsts = (
            self.encode(request.opening),
            [self.encode(it)[0] for it in request.options],
        )
        if len(set(firsts)) < len(firsts):
            # Some tokenizers begin every text with the same token, so each is read in its place.
            endings = [self.encode(request.opening + option) for option in request.options]
            opening = endings[0][: min(common_length(endings[0], it) for it in endings)]
            firsts = [token for each in endings for token in each[len(opening) :][:1]]
        if len(set(firsts)) < len(request.options):
            raise SkillRagError(f"This model cannot tell {request.options} apart by one token.")
        return opening, firsts

    def _plain(self, text: str, **options: bool) -> Any:
        with self._lock:
            return self._tokenizer(
                text, add_special_tokens=False, split_special_tokens=True, verbose=False, **options
            )
