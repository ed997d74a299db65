import json
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillrag.errors import SkillRagError
from skillrag.ingest import json_values as reader
from skillrag.ingest import limits

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(values=st.lists(VALUES, max_size=5), block=st.integers(1, 40))
def test_values_survive_any_block_boundary(
    tmp_path_factory: pytest.TempPathFactory, values: list[object], block: int
) -> None:
    path = tmp_path_factory.getbasetemp() / "values.json"
    with patch.object(reader, "_BLOCK", block):
        path.write_text(json.dumps(values, indent=1))
        assert [value for _, value in reader.json_values(path)] == values
        path.write_text("".join(json.dumps({"v": value}) + "\n" for value in values))
        assert list(reader.json_values(path)) == [
            (f"line {number}", {"v": value}) for number, value in enumerate(values, 1)
        ]


def test_one_record_has_a_limit(save: Callable[..., Path], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(reader, "_BLOCK", 10)
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100)
    with pytest.raises(SkillRagError, match="the value at line 2 is over"):
        list(reader.json_values(save("v.jsonl", "{}\n" + json.dumps({"text": "x" * 500}))))
