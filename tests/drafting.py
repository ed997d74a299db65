"""A manual of kettles, and a scripted model that drafts and answers questions about it."""

import re

from tests.scripted import script


def kettle_manual(parent):
    (folder := parent / "handbook").mkdir()
    for n in range(1, 41):
        fact = f"The kettle K{n} holds {n + 50} litres of water."
        aside = "This is said above, and we shall not repeat it here, however long the page grows."
        (folder / f"k{n}.md").write_text(f"# Kettles\n\n{fact}\n\n{aside}")
    return folder


def answer(task):
    """Right and sure only where the prompt holds every kettle that is asked about."""
    passages, _, question = task.rpartition("Question: ")
    held = [
        re.search(rf"{it} holds (\d+ litres)", passages) for it in re.findall(r"K\d+", question)
    ]
    if not held or not all(held) or "designed" in question:
        return "Answer: no idea", 0.2
    return f"Answer: {' and '.join(it[1] for it in held)}", 0.97


def drafting(attempt=answer):
    def say(request):
        task = request.messages[-1].content
        kettle = next(iter(re.findall(r"K\d+", task)), "")
        litres = next(iter(re.findall(r"\d+ litres", task)), "")
        replies = {
            f"Answer: {litres}\nQuestion:": f" How much water does the kettle {kettle} hold?",
            "Answer:": f" {litres}\n",
            "Reworded:": f" How much liquid fits inside my kettle {kettle}?\n",
            "Not answered:": f" Which sculptor designed the {kettle}?\n",
        }
        return replies.get(request.opening) or script(attempt)(request)

    return say
