import csv
import gzip
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillrag.errors import SkillRagError
from skillrag.ingest import limits
from skillrag.ingest.logs import read_logs

Q, A, R = "When does it leave?", "At seven, daily.", "seven"
P = ["The ferry's first trip leaves at seven.", 'It takes "forty" bicycles, no cars.']
PLAIN = {"question": Q, "passages": P, "answer": A, "reference": R}
RECORDED = Path(__file__).parent / "logs"
"""Made by scripts/record_logs.py."""
DOCUMENTS = [{"page_content": text, "metadata": {"source": "ferry.md"}} for text in P]


def read(folder, content, name="log.json", **options):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return read_logs([folder / name], **options)


def lines(*rows):
    return "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)


def texts(answer):
    return [passage.text for search in answer.retrievals for passage in search.passages]


def parts(log):
    assert log.skipped == []
    return [(it.question, texts(it), it.answer, it.references) for it in log.answers]


ROWS = {
    "plain": [PLAIN],
    "Ragas": [{"user_input": Q, "retrieved_contexts": P, "response": A, "reference": R}],
    "old Ragas": [{"question": Q, "contexts": P, "answer": A, "ground_truths": [R]}],
    "by columns": {"question": [Q], "contexts": [P], "answer": [A], "ground_truth": [R]},
    "DeepEval": {
        "testRunData": {
            "testCases": [
                {"input": Q, "context": ["The ideal passage."], "retrievalContext": P}
                | {"actualOutput": A, "expectedOutput": R}
            ],
            "metricsScores": [{"metric": "Faithfulness", "scores": [1]}],
        }
    },
    "RAGChecker": {
        "results": [
            {"query": Q, "gt_answer": R, "response": A}
            | {"retrieved_context": [{"doc_id": None, "text": text} for text in P]}
        ]
    },
    "FlashRAG": [
        {"question": Q, "golden_answers": [R]}
        | {"output": {"retrieval_result": [{"id": 1, "contents": it} for it in P], "pred": A}}
    ],
    "answer beside prediction": [{"question": Q, "docs": DOCUMENTS, "prediction": A, "answer": R}],
    "numbered": [{"Query": Q, "Context 1": P[0], "Context 2": P[1], "Reply": A, "Expected": R}],
    "nested": [
        {"inputs": {"question": Q}, "reference_outputs": {"answer": R}}
        | {"outputs": {"answer": A, "context": DOCUMENTS}}
    ],
    "by id": [PLAIN | {"passages": {"a": P[0], "b": P[1]}}],
    "printed": [
        PLAIN | {"passages": f"[Document(page_content={P[0]!r}), Document(page_content={P[1]!r})]"}
    ],
}


@pytest.mark.parametrize("content", ROWS.values(), ids=ROWS)
def test_every_layout_of_rows_gives_the_same_answer(tmp_path, content):
    assert parts(read(tmp_path, content)) == [(Q, P, A, (R,))]


@pytest.mark.parametrize("spell", [json.dumps, repr, lambda it: repr(it).replace('.", ', '."\n ')])
def test_tables_hold_lists_as_json_python_or_numpy(tmp_path, spell):
    table = [list(PLAIN), [Q, spell(P), A, R]]
    with (tmp_path / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows(table)
    book = openpyxl.Workbook()
    for row in table:
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    log = read_logs([tmp_path / "log.csv", tmp_path / "log.xlsx"])
    assert parts(log) == [(Q, P, A, (R,))] * 2
    assert [it.id for it in log.answers] == ["1", "2"]


def test_text_that_looks_like_a_list_stays_whole(tmp_path):
    row = {"question": Q, "passages": ["[1] Ferries | boats [2]"], "answer": '{"time": 7}'}
    assert parts(read(tmp_path, [row])) == [(Q, row["passages"], row["answer"], ())]


def test_bad_rows_are_named_and_the_rest_keep_their_numbers(tmp_path):
    long = PLAIN | {"question": "why " * 1001}
    content = lines('ves at seven."}', PLAIN, PLAIN | {"question": " "}, "7", long, PLAIN, '{"que')
    log = read(tmp_path, content, "log.jsonl")
    assert [it.id for it in log.answers] == ["2", "6"]
    assert [it.partition(" (")[0] for it in log.skipped] == [
        "log.jsonl: line 1 is not valid JSON",
        "log.jsonl: line 3 has no question.",
        "log.jsonl: line 4 is not an object with fields.",
        "log.jsonl: line 5 has a question of 4,003 characters, and the limit is 4,000.",
        "log.jsonl: line 7 is not valid JSON",
    ]


def test_a_table_row_with_a_stray_comma_or_a_cut_list_is_skipped(tmp_path):
    table = "question,contexts,answer\nWho?,p,a\nWhy?,p,yes, no\nHow?,\"['p', ...]\",a\nWhen?,p,a"
    log = read(tmp_path, table, "log.csv")
    assert [it.question for it in log.answers] == ["Who?", "When?"]
    assert ["row 3 has 4 cells" in log.skipped[0], "cut short" in log.skipped[1]] == [True, True]


def test_unknown_columns_are_listed_and_can_be_mapped(tmp_path):
    rows = [{"req": {"utterance": Q}, "Top hits": P, "said": A, "latency": 3}]
    with pytest.raises(SkillRagError, match=r"'req\.utterance'.*--column question=NAME"):
        read(tmp_path, rows)
    columns = [("question", "req.utterance"), ("passages", "top_hits"), ("answer", "said")]
    log = read(tmp_path, rows, columns=columns)
    assert parts(log) == [(Q, P, A, ())]
    assert log.notes == ["log.json: not read: the column 'latency'."]
    with pytest.raises(SkillRagError, match="no column named 'sayd'"):
        read(tmp_path, rows, columns=[*columns[:2], ("answer", "sayd")])


def test_repeated_ids_lose_no_row(tmp_path):
    log = read(tmp_path, [PLAIN | {"id": id_} for id_ in ("a", "a", "a-2")])
    assert [it.id for it in log.answers] == ["a", "a-3", "a-2"]
    assert "Several rows have the id 'a'" in log.notes[0]


EARLIER = [
    {"role": "user", "content": "Is there a ferry?"},
    {"role": "assistant", "content": "Yes."},
]
NOW = [{"role": "user", "content": Q}, {"role": "assistant", "content": A, "retrievalContext": P}]
FIRST = {"question": "Is there a ferry?", "passages": [], "answer": "Yes.", "session_id": 4}


@pytest.mark.parametrize(
    "content",
    [
        [PLAIN | {"history": EARLIER}],
        [PLAIN | {"chat_history": [["Is there a ferry?", "Yes."]]}],
        [PLAIN | {"history": ["Is there a ferry?", "Yes."]}],
        [{"messages": [{"role": "system", "content": "Be brief."}, *EARLIER, *NOW], "docs": P}],
        {"conversationalTestCases": [{"turns": [*EARLIER, *NOW]}]},
        [FIRST, FIRST | {"session_id": 5, "answer": "No."}, PLAIN | {"session_id": 4}],
    ],
)
def test_earlier_turns_are_kept(tmp_path, content):
    last = read(tmp_path, content).answers[-1]
    assert (last.question, last.answer, texts(last)) == (Q, A, P)
    assert [vars(turn) for turn in last.history] == EARLIER


def span(id_, parent, kind, **attributes):
    pairs = {"openinference.span.kind": kind} | attributes
    listed = [{"key": k.replace("__", "."), "value": {"stringValue": v}} for k, v in pairs.items()]
    return {"traceId": "t", "spanId": id_, "parentSpanId": parent, "attributes": listed}


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def found(prefix, passages):
    return {f"{prefix}__{n}__document__content": text for n, text in enumerate(passages)}


def test_a_trace_spread_over_lines_gives_the_passages_left_by_the_reranker(tmp_path):
    spans = [
        span("r", "c", "RETRIEVER", input__value="ferry", **found("retrieval__documents", "abc")),
        span("k", "c", "RERANKER", **found("reranker__output_documents", P)),
        span("l", "c", "LLM", llm__model_name="big-one", output__value=A),
        span("c", "root", "CHAIN", input__value=json.dumps({"input": Q})),
        span("root", "", ""),
        span("e", "", "EMBEDDING") | {"traceId": "indexing"},
    ]
    log = read(tmp_path, lines(*map(otlp, spans)), "log.jsonl")
    (answer,) = log.answers
    assert (answer.question, texts(answer), answer.answer, answer.writer) == (Q, P, A, "big-one")
    assert log.skipped == ["log.jsonl: trace indexing has no retrieval step."]


def test_opentelemetrys_own_attributes_may_name_passages_by_id_alone(tmp_path):
    said = [{"role": "assistant", "parts": [{"type": "text", "content": A}]}]
    search = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": Q}
    search["gen_ai.retrieval.documents"] = '[{"id": "d1", "score": 0.5}]'
    chat = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": json.dumps(said)}
    log = read(tmp_path, otlp(span("r", "", "", **search), span("l", "", "", **chat)))
    assert parts(log) == [(Q, [""], A, ())]
    assert log.answers[0].retrievals[0].passages[0].id == "d1"


def test_langfuse_and_langsmith(tmp_path):
    search = {"id": "o", "type": "SPAN", "name": "retrieve", "input": Q, "output": DOCUMENTS}
    trace = {"id": "t", "input": json.dumps(Q), "output": A, "expectedOutput": R}
    listed = {"data": [trace | {"observations": [search]}], "meta": {"page": 1}}
    assert parts(read(tmp_path, listed)) == [(Q, P, A, (R,))]
    child = {"id": "c", "run_type": "retriever", "inputs": {"query": Q}}
    run = {"id": "r", "run_type": "chain", "inputs": {"question": Q}, "outputs": {"answer": A}}
    run["child_runs"] = [child | {"outputs": {"documents": DOCUMENTS}}]
    assert parts(read(tmp_path, [run])) == [(Q, P, A, ())]


@pytest.mark.parametrize(
    ("name", "writer", "passages", "answered"),
    [
        ("langfuse_trace_qa_chatbot.json", "gpt-5", [16], True),
        ("otlp_openinference_langchain_rag.json", "gpt-3.5-turbo", [3], True),
        ("phoenix_dataframe_retriever_spans.jsonl", "the system of", [10, 0, 0, 8], False),
        ("ragchecker_checking_inputs.json", "the system of", [4, 3], True),
    ],
)
def test_real_exports(outside_data, name, writer, passages, answered):
    log = read_logs([outside_data / "logs" / name])
    assert (log.skipped, [len(texts(it)) for it in log.answers]) == ([], passages)
    for answer in log.answers:
        assert answer.writer.startswith(writer)
        assert bool(answer.answer) == answered
        assert not any(it.startswith(("{", '"')) for it in [answer.question, answer.answer])


@pytest.mark.parametrize("path", sorted(RECORDED.iterdir()), ids=lambda path: path.name)
def test_what_phoenix_and_ragas_export_themselves(path):
    log = read_logs([path])
    assert [(it.question, texts(it), it.answer) for it in log.answers] == [
        (Q, P, A),
        ("Does it take cars?", P, "No, only bicycles."),
    ]
    # LlamaIndex traces its indexing too.
    assert len(log.skipped) == ("llamaindex" in path.name)
    earlier = [turn.content for turn in log.answers[1].history]
    assert earlier == ([Q, A] if "langchain" in path.name else [])


def test_a_file_past_the_limit_is_refused_before_any_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG_BYTES", limits.MB)
    (tmp_path / "broken.json").write_text("{")
    (tmp_path / "big.jsonl.gz").write_bytes(gzip.compress(b" " * (limits.MB + 1)))
    with pytest.raises(SkillRagError, match=r"big\.jsonl\.gz: it unpacks to more than 1 MB"):
        read_logs([tmp_path / "broken.json", tmp_path / "big.jsonl.gz"])


KEYS = st.sampled_from(
    [
        *PLAIN,
        "turns",
        "history",
        "id",
        "content",
        "role",
        "attributes",
        "observations",
        "input",
        "resourceSpans",
        "context.span_id",
        "run_type",
        "inputs",
        "support",
        "passage_ids",
        "trace",
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats(allow_subnormal=False)
    | st.sampled_from(["user", "[]", "{1}", "[{", "x"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)


@given(st.dictionaries(KEYS, VALUES, max_size=6))
def test_no_row_costs_its_neighbour(tmp_path_factory, row):
    log = read(tmp_path_factory.mktemp("log"), lines(PLAIN, row), "log.jsonl")
    assert (log.answers[0].question, texts(log.answers[0])) == (Q, P)
