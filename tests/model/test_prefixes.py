import weakref

from skillrag.model.prefixes import PrefixCache

EXAMPLES, OTHER_EXAMPLES = list(range(100)), list(range(100, 200))


def read(cache, prompt):
    """The context, and how much of the prompt it did not have to read."""
    context = cache.open(prompt, 0)
    reused, context.tokens = len(context.tokens), prompt
    cache.close(context)
    return context, reused


def test_old_questions_are_forgotten_long_before_the_budget_and_worked_examples_are_not():
    cache = PrefixCache(1_000_000)
    read(cache, [*OTHER_EXAMPLES, 0])
    prompts = [EXAMPLES + [1_000 + number] * 60 for number in range(200)]
    blocks = [weakref.ref(read(cache, prompt)[0].own) for prompt in prompts]
    assert sum(block() is not None for block in blocks) < 40
    assert read(cache, [*prompts[-10], 0])[1] == len(prompts[-10])
    assert read(cache, [*OTHER_EXAMPLES, 1])[1] == len(OTHER_EXAMPLES)
