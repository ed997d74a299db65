"""An OpenAI-compatible endpoint, made to write what a request asks for."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl

from skillrag.errors import ExternalError, SkillRagError
from skillrag.model.requests import Request
from skillrag.retrieval.addresses import RETRIES, TIMEOUT_SECONDS, key_from, quoted, shown_url

KEY_VARIABLE = "SKILLRAG_WRITER_KEY"
# A request's budget suits a small model that copies terse examples. Others say more.
_BUDGET_FACTOR = 4
_CONTINUE = "Continue your reply from exactly where it stops. Write only what comes next."
_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_WHOLE_SENTENCES = re.compile(r".*(?:\n|[.!?](?=\s)|[。！？])", re.DOTALL)
_LAST_LABEL = re.compile(r"(?:\A|\n)(\w[\w ]*):\Z")
_OURS = ("model", "messages", "stream")


class Endpoint:
    def __init__(
        self,
        model: str,
        url: str,
        options: Mapping[str, Any] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> None:
        """`options` are laid over each request's body, and one that is None leaves a field out."""
        import openai

        if taken := [name for name in _OURS if name in (options or {})]:
            raise SkillRagError(f"The writer's options cannot set {taken[0]!r}.")
        self.model, self.url = model, shown_url(url, KEY_VARIABLE)
        self.options = json.dumps(dict(options), sort_keys=True) if options else ""
        self._options, self._given_url, self._key = dict(options or {}), url, key_from(KEY_VARIABLE)
        base, _, query = url.partition("?")
        self._client = openai.OpenAI(
            base_url=base,
            default_query=dict(parse_qsl(query)),
            # Left out, the client would send OPENAI_API_KEY to whatever server this is.
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=RETRIES,
        )

    @property
    def identity(self) -> list[str]:
        """All that its replies depend on besides the request. The key is no part of it."""
        return [self.model, self.url, self.options]

    def write(self, request: Request) -> str:
        """The text that follows the request's opening, up to where the request stops it."""
        said, is_cut_off = self._complete(request)
        text = _after(request.opening, _THINKING.sub("", said).strip())
        if request.until and (stop := re.search(request.until, text)):
            return text[: stop.end()]
        if not is_cut_off:
            return text
        # Half an answer would be graded as a wrong one. Without it, the loop asks for it again.
        if whole := _WHOLE_SENTENCES.match(text):
            return whole[0]
        if len(text) < request.max_tokens:
            raise self._failed(
                "its reply was cut off before it said anything whole. If it reasons first, give "
                "it room: --writer-options '{\"max_tokens\": 4000}'"
            )
        return text

    def _complete(self, request: Request) -> tuple[str, bool]:
        import openai

        body = {"temperature": 0, "max_tokens": _BUDGET_FACTOR * request.max_tokens} | self._options
        try:
            completion = self._client.chat.completions.create(
                model=self.model,
                messages=_messages(request),
                extra_body={name: value for name, value in body.items() if value is not None},
            )
            choice = completion.choices[0]
            said = (choice.message.content or choice.message.refusal or "").encode(errors="replace")
        # Raised from None, since the client's own errors may repeat the key.
        except openai.APIStatusError as error:
            hint = f" Its key is read from {KEY_VARIABLE}." * (error.status_code in (401, 403))
            words = self._quoted(error.response.text)
            raise self._failed(f"it answered {error.status_code}: {words}{hint}") from None
        except openai.APITimeoutError:
            raise self._failed("it did not answer in time. --timeout waits longer.") from None
        except openai.APIConnectionError as error:
            why = self._quoted(error.__cause__ or error)
            raise self._failed(f"the connection failed ({why}).") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise self._failed(
                "its reply is not a chat completion. Such an address usually ends in /v1."
            ) from None
        if choice.finish_reason == "content_filter":
            raise self._failed("its content filter stopped the reply.")
        return said.decode(), choice.finish_reason == "length"

    def _failed(self, why: str) -> ExternalError:
        return ExternalError(f"The writer {self.model} at {self.url} failed: {why}")

    def _quoted(self, said: object) -> str:
        return quoted(said, self._key, self._given_url)


def open_endpoint(
    model: str | None, url: str | None, options: Mapping[str, Any] | None, timeout: float
) -> Endpoint | None:
    """None if nothing was given. No address is assumed, so no text leaves the machine unasked."""
    if model and url:
        return Endpoint(model, url, options, timeout)
    if model or url or options:
        raise SkillRagError(
            "A writer needs a model's name and an address, such as --writer llama3.1 "
            "--writer-url http://localhost:11434/v1."
        )
    return None


def _messages(request: Request) -> list[Any]:
    """The API cannot write a reply's first words, so an opening is taught or asked for."""
    turns = [{"role": turn.role, "content": turn.content} for turn in request.messages]
    examples = [turn.content for turn in request.messages if turn.role == "assistant"]
    if not request.opening or (examples and all(it.startswith(request.opening) for it in examples)):
        return turns
    begun = {"role": "assistant", "content": request.opening}
    return [*turns, begun, {"role": "user", "content": _CONTINUE}]


def _after(opening: str, said: str) -> str:
    """A reply as the opening's continuation, whether or not it says the opening over again."""
    if not opening:
        return said
    label = _LAST_LABEL.search(opening)
    if said.startswith(opening.strip()):
        said = said.removeprefix(opening.strip())
    elif label and (again := re.search(rf"\b{label[1]}[*_ ]*:[*_]*", said, re.IGNORECASE)):
        said = said[again.end() :]
    elif said.lower().lstrip("*_").startswith("answer"):
        return f"\n{said}"
    return said if not said or said[0].isspace() else f" {said}"
