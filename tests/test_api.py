import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skillrag
from skillrag import Settings, SkillRagError, Study
from skillrag.loop.runtime import Runtime
from skillrag.study.marks import mark_answer
from tests import logs
from tests.scripted import knows, runtime_of, script
from tests.servers import Response, completion, search, serving

DOCS = Path(__file__).parents[1] / "docs"
ROWS = [
    {"id": "cost", "question": "Band C costs?", "answers": ["nine crowns"], "support": ["fees"]},
    {"id": "town", "question": "Which fjord town?", "answers": ["Tromso"], "support": ["lind"]},
    {"id": "open", "question": "Anything else?"},
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def scripted(monkeypatch, tmp_path):
    say = script(knows("nine crowns", "nine crowns"))
    monkeypatch.setattr(Runtime, "load", lambda *_: runtime_of(say))
    monkeypatch.chdir(tmp_path)


def example(page):
    return re.search(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_manuals_example_runs_as_written():
    Path("docs").mkdir()
    for n in range(5):
        Path(f"docs/{n}.txt").write_text(f"Late books, late books: rule {n}.")
    Path("docs/fees.txt").write_text("All of the books that are kept too long incur nine crowns.")
    Path("questions.csv").write_text("question,answer,support\nLate books?,nine crowns,fees.txt")
    exec(example("python.md"), names := {})
    assert names["before"].causes().counts["gave up too early"] == 1
    assert (names["comparison"].fixed, names["comparison"].difference) == (["1"], 1)
    assert list(names["rows"].right_after) == [True]
    assert skillrag.recall("questions.csv", collection="handbook", k=5).missed == ["1"]


def test_the_manuals_retriever_fits():
    exec(example("your-pipeline.md"), names := {})
    assert skillrag.SkillRag().ask("Cost?", retriever=names["search"]).citation.passage == "fees-3"


def test_a_study_is_a_table_with_verdicts_causes_and_marks():
    skillrag.SkillRag().study(ROWS, name="s", retriever=search)
    study = Study("s")
    frame = study.to_pandas().set_index("id")
    assert (frame.right.mean(), list(frame[frame.right].index)) == (0.5, ["cost"])
    assert frame.loc["cost", "passages"] == ["fees"]
    assert [it.id for it in study.traces()] == list(frame.index)
    manual = (DOCS / "python.md").read_text("utf-8")
    assert [name for name in frame if f"`{name}`" not in manual] == []
    causes = study.causes()
    assert list(causes.to_pandas().id) == ["town"]
    assert causes.counts[frame.cause["town"]] == sum(causes.counts.values()) == 1
    mark_answer("", "Band C costs?", "nine crowns", False)
    assert not study.to_pandas().right[0]


def test_a_result_with_no_rows_keeps_its_columns():
    study = skillrag.SkillRag().study(ROWS[:1], name="s", retriever=search)
    assert list(study.causes().to_pandas()) == list(study.to_pandas())


def test_questions_come_as_a_list_or_a_dataframe():
    arrays = pd.DataFrame(ROWS[:2]).assign(support=[np.array(["fees"]), np.array(["lind"])])
    pd.DataFrame(ROWS).to_csv("q.csv")
    for questions in (ROWS, pd.DataFrame(ROWS), arrays, pd.read_csv("q.csv"), Path("q.csv")):
        found = skillrag.recall(questions, retriever=search)
        assert (found.recall, found.missed) == (0.5, ["town"])
        assert list(found.to_pandas().recall) == [1, 0]
    (trace,) = skillrag.SkillRag().study(["Who?"], name="s", methods="single").traces()
    assert (trace.question, trace.method) == ("Who?", "single")
    with pytest.raises(SkillRagError, match="question 2 has a blank question"):
        skillrag.recall(["Who?", " "])


def test_a_writer_that_fails_raises_and_the_same_call_resumes():
    with serving(lambda _: Response("no such model", 404)) as server:
        rag = skillrag.SkillRag(writer="big", writer_url=server.url)
        with pytest.raises(SkillRagError, match=r"3 of 3 questions failed.*no such model"):
            rag.study(ROWS, name="s", settings=Settings(rounds=1))
        server.answer = lambda _: completion("Answer: Tromso")
        frame = rag.study(ROWS, name="s", settings=Settings(rounds=1)).to_pandas()
    assert (set(frame.writer), set(frame.answer)) == ({"big"}, {"Tromso"})


def test_logs_are_imported_observed_and_compared(tmp_path, monkeypatch):
    log = logs.written(tmp_path, [*logs.ROWS, {"id": "blank"}])
    with pytest.warns(UserWarning, match="Skipped") as warned:
        theirs = Study.from_logs(log, name="theirs", system="bot")
    assert warned[0].filename == __file__
    assert (set(theirs.to_pandas().writer), len(theirs.traces())) == ({"bot"}, 6)
    asked = [{"question": "What does Band C cost?"}]
    ours = skillrag.SkillRag().study(asked, name="ours", retriever=search)
    assert theirs.compare(ours).fixed == ["unused"]
    monkeypatch.setattr(Runtime, "load", lambda *_: runtime_of(logs.observe))
    assert all(it.rounds[0].evidence for it in skillrag.SkillRag().observe(theirs).traces())
