"""Another system's logs in; its questions, passages and answers out."""

from skillrag.ingest.logs.answers import Log, LoggedAnswer
from skillrag.ingest.logs.reading import read_logs

__all__ = ["Log", "LoggedAnswer", "read_logs"]
