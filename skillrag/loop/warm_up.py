"""Has the model read every prompt's worked examples before anyone waits for it."""

from dataclasses import replace

from skillrag.loop.answering import answer_request
from skillrag.loop.kit import Failure, Kit, Program
from skillrag.loop.skills import SKILLS
from skillrag.loop.workbench import Workbench
from skillrag.model.requests import Request
from skillrag.trace import Cost, Passage, Round, Verdict


def warm_up(kit: Kit) -> Program[None]:
    blank = Round(None, (), (), (), (), "", "", 0.0, Verdict(0.0, 1.0, "prober"), Cost())
    openers: list[object] = [answer_request("?", []), answer_request("?", [Passage("", "", "-")])]
    for skill in SKILLS.values():
        if skill.repair:
            openers.append(next(skill.repair(Failure("?", (blank,)), Workbench(kit, [])), None))
    for request in openers:
        if isinstance(request, Request):
            yield replace(request, max_tokens=1)
