"""Gives every process of a test, Ray's workers too, the loader in `scripted_loading`."""

import sys
from importlib import import_module
from types import ModuleType

stand_in = sys.modules["skillrag.model.loading"] = ModuleType("skillrag.model.loading")
stand_in.load = lambda *given: import_module("tests.cluster.scripted_loading").load(*given)
