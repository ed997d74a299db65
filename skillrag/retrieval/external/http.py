"""A retriever behind an HTTP endpoint. docs/your-pipeline.md gives the request."""

import urllib3

from skillrag.errors import SkillRagError
from skillrag.retrieval.addresses import RETRIES, key_from, quoted, shown_url

KEY_VARIABLE = "SKILLRAG_RETRIEVER_KEY"
_PASSING_FAULTS = (408, 429, 500, 502, 503, 504)


class HttpRetriever:
    def __init__(self, url: str, timeout: float) -> None:
        self.source = shown_url(url, KEY_VARIABLE)
        self._url, self._key = url, key_from(KEY_VARIABLE)
        self._pool = urllib3.PoolManager(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=timeout,
            # A search changes nothing, so its POST is safe to repeat.
            retries=urllib3.Retry(
                RETRIES,
                allowed_methods=None,
                status_forcelist=_PASSING_FAULTS,
                backoff_factor=0.5,
                raise_on_status=False,
            ),
        )

    def search(self, query: str, depth: int) -> object:
        try:
            response = self._pool.request("POST", self._url, json={"query": query, "k": depth})
        except urllib3.exceptions.MaxRetryError as error:
            raise SkillRagError(f"it did not answer ({self._quoted(error.reason)}).") from None
        body = response.data.decode(errors="replace")
        if response.status >= 300:
            hint = f" Its key is read from {KEY_VARIABLE}." * (response.status in (401, 403))
            raise SkillRagError(f"it answered {response.status}: {self._quoted(body)}{hint}")
        try:
            return response.json()
        except ValueError:
            raise SkillRagError(f"its reply is not JSON: {self._quoted(body)}") from None

    def _quoted(self, said: object) -> str:
        return quoted(said, self._key, self._url)
