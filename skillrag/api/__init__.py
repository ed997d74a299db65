"""The Python API. `skillrag.__all__` names what is public."""

from skillrag.api.documents import index, recall
from skillrag.api.rag import SkillRag
from skillrag.api.study import Study
from skillrag.errors import SkillRagError
from skillrag.settings import Settings
from skillrag.trace import Trace

__all__ = ["Settings", "SkillRag", "SkillRagError", "Study", "Trace", "index", "recall"]
