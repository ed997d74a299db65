"""Requests as token ids. Text from users and documents never becomes a control token."""

from threading import Lock
from typing import Any

from skillrag.errors import SkillRagError
from skillrag.model.requests import Request

_END_OF_TURN = ("<end_of_turn>", "<|im_end|>", "<|eot_id|>", "<|end|>")


class Chat:
    def __init__(self, tokenizer: Any, end_ids: int | list[int] | None) -> None:
        self._tokenizer = tokenizer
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
            )
        return [*turns["input_ids"], *self.encode(request.opening)]

    def option_ids(self, request: Request) -> list[int]:
        firsts = [self.encode(option)[0] for option in request.options]
        if len(set(firsts)) < len(firsts):
            raise SkillRagError(f"This model cannot tell {request.options} apart by first token.")
        return firsts

    def encode(self, text: str) -> list[int]:
        return list(self._plain(text)["input_ids"])

    def decode(self, tokens: list[int]) -> str:
        with self._lock:
            return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def clip(self, text: str, tokens: int) -> str:
        offsets = self._plain(text, return_offsets_mapping=True)["offset_mapping"]
        return text if len(offsets) <= tokens else text[: offsets[tokens][0]]

    def _plain(self, text: str, **options: bool) -> Any:
        with self._lock:
            return self._tokenizer(
                text, add_special_tokens=False, split_special_tokens=True, verbose=False, **options
            )
