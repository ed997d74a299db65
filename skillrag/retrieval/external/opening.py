"""From what the owner gave as a retriever to something that the loop can search."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any

from skillrag.corpus.external import ExternalCollection
from skillrag.errors import ExternalError, SkillRagError, one_line
from skillrag.retrieval.addresses import TIMEOUT_SECONDS, is_url
from skillrag.retrieval.external.hits import passages_from
from skillrag.retrieval.external.http import HttpRetriever
from skillrag.trace import Passage

# LangChain's, LlamaIndex's, and our own.
_METHODS = ("invoke", "retrieve", "search")
_DEPTH_NAMES = ("k", "top_k", "limit", "depth", "n")


def open_external(given: object, timeout: float = TIMEOUT_SECONDS) -> ExternalCollection:
    """`given` is run or called, so it must be the owner's own argument: never stored or posted."""
    if isinstance(given, str) and is_url(given):
        endpoint = HttpRetriever(given, timeout)
        return _collection(endpoint.source, endpoint.search)
    retriever = _imported(given) if isinstance(given, str) else given
    named: Any = retriever if hasattr(retriever, "__qualname__") else type(retriever)
    source = given if isinstance(given, str) else f"{named.__module__}:{named.__qualname__}"
    return _collection(source, _search_of(retriever, source))


def _collection(source: str, search: Callable[[str, int], object]) -> ExternalCollection:
    def find(query: str, depth: int) -> list[Passage]:
        try:
            return passages_from(search(query, depth))
        except Exception as error:
            raise ExternalError(f"The retriever {source} failed: {one_line(error)}") from error

    return ExternalCollection(source, find)


def _imported(name: str) -> object:
    module, _, attribute = name.partition(":")
    if not attribute or module.endswith(".py") or "/" in module:
        raise SkillRagError(
            "A retriever is MODULE:NAME, such as my_app:search for search in my_app.py, "
            "or an address that begins with http:// or https://."
        )
    # An installed command does not look in the working folder, as `python -m` does.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise SkillRagError(f"The retriever {name} cannot be loaded: {one_line(error)}") from error


def _search_of(retriever: object, source: str) -> Callable[[str, int], object]:
    methods = (getattr(retriever, name, None) for name in _METHODS)
    function = next(filter(callable, (*methods, retriever)), None)
    if function is None or inspect.isclass(retriever) or inspect.iscoroutinefunction(function):
        raise SkillRagError(
            f"{source} is not a retriever. Give a plain function of a query and k, or an object "
            "with such a method named search, retrieve or invoke."
        )
    # The page asks from several threads, which the user's code need not expect.
    ask, turn = _with_depth(function), Lock()

    def search(query: str, depth: int) -> object:
        with turn:
            hits = ask(query, depth)
            return list(hits) if inspect.isgenerator(hits) else hits

    return search


def _with_depth(function: Callable[..., object]) -> Callable[[str, int], object]:
    """It is told how many passages are wanted, if it has a parameter for that."""
    rest = list(inspect.signature(function).parameters.values())[1:]
    keywords = [it.name for it in rest if it.kind is not it.POSITIONAL_ONLY]
    if named := [name for name in _DEPTH_NAMES if name in keywords]:
        return lambda query, depth: function(query, **{named[0]: depth})
    if rest and rest[0].default is rest[0].empty and rest[0].kind < rest[0].VAR_POSITIONAL:
        return function
    return lambda query, _: function(query)
