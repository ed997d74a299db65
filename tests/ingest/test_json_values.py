import json
from collections.abc import Callable
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.json_values import json_values

# The int8 engine, if a test has loaded it, makes subnormal floats zero.
FLOATS = st.floats(allow_nan=False, allow_subnormal=False)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(values=st.lists(VALUES, max_size=5))
def test_arrays_and_lines_give_the_values_written(
    tmp_path_factory: pytest.TempPathFactory, values: list[object]
) -> None:
    path = tmp_path_factory.getbasetemp() / "values.json"
    path.write_text(json.dumps(values, indent=1))
    assert [value for _, value in json_values(path)] == values
    path.write_text("".join(json.dumps({"v": value}) + "\n" for value in values))
    assert list(json_values(path)) == [
        (f"line {number}", {"v": value}) for number, value in enumerate(values, 1)
    ]


def test_values_printed_one_after_another(save: Callable[..., Path]) -> None:
    path = save("v.json", '{\n "a": 1\n}\n\ufeff{\n "a": "x\ty"\n}\n[2, 3,\n]')
    assert list(json_values(path)) == [
        ("line 1", {"a": 1}),
        ("line 4", {"a": "x\ty"}),
        ("item 1", 2),
        ("item 2", 3),
    ]


def test_a_record_has_a_limit_and_an_array_has_none(
    save: Callable[..., Path], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100)
    with pytest.raises(SkillRagError, match=r"line 2 is over 100 characters.*split the record"):
        list(json_values(save("v.jsonl", "{}\n" + json.dumps({"text": "x" * 500}))))
    for name, advice in (("v.jsonl", "split the record"), ("v.json", "as JSON Lines")):
        with pytest.raises(SkillRagError, match=f"line 1 is over.*{advice}"):
            list(json_values(save(name, json.dumps({"text": "x" * 500}))))
    records = [{"text": "café", "n": number + 0.5} for number in range(50)]
    read = json_values(save("v.json.gz", json.dumps(records, ensure_ascii=False), "utf-8-sig"))
    assert list(read) == [(f"item {number}", it) for number, it in enumerate(records, 1)]
