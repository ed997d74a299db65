"""Remakes the tests' exports of real tools, in tests/ingest/logs.

Phoenix, on loopback, records a LangChain and a LlamaIndex pipeline and exports their spans; Ragas
writes its own CSV. The pipelines' language models are the frameworks' stand-ins, since only the
formats matter. Run it in an environment of its own:

    pip install arize-phoenix ragas "langchain-community<0.4.2" langchain-core llama-index-core \\
        opentelemetry-sdk==1.45.0 opentelemetry-exporter-otlp==1.45.0 \\
        openinference-instrumentation-langchain openinference-instrumentation-llama-index
    python scripts/record_logs.py [PORT]
"""

import gzip
import json
import os
import sys
import time
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import AsyncMock

FOLDER = Path(__file__).parents[1] / "tests" / "ingest" / "logs"
PASSAGES = ["The ferry's first trip leaves at seven.", 'It takes "forty" bicycles, no cars.']
TURNS = [("When does it leave?", "At seven, daily."), ("Does it take cars?", "No, only bicycles.")]
_WAIT_SECONDS = 120


def run_langchain(provider: Any) -> None:
    from langchain_core.documents import Document
    from langchain_core.language_models import FakeListChatModel
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnablePassthrough
    from openinference.instrumentation.langchain import LangChainInstrumentor

    class Ferry(BaseRetriever):
        def _get_relevant_documents(self, query: str, **_: Any) -> list[Any]:
            return [Document(text, metadata={"source": "ferry.md"}) for text in PASSAGES]

    LangChainInstrumentor().instrument(tracer_provider=provider)
    prompt = ChatPromptTemplate(
        [("system", "{context}"), ("placeholder", "{chat_history}"), ("human", "{input}")]
    )
    model = FakeListChatModel(responses=[answer for _, answer in TURNS])
    search = RunnablePassthrough.assign(context=(lambda given: given["input"]) | Ferry())
    chain = search.assign(answer=prompt | model | StrOutputParser())
    history: list[tuple[str, str]] = []
    for question, answer in TURNS:
        chain.invoke({"input": question, "chat_history": history})
        history = [*history, ("human", question), ("ai", answer)]


def run_llama_index(provider: Any) -> None:
    from llama_index.core import MockEmbedding, Settings, VectorStoreIndex
    from llama_index.core.llms import CompletionResponse, MockLLM
    from llama_index.core.llms.callbacks import llm_completion_callback
    from llama_index.core.schema import TextNode
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

    class Ferry(MockLLM):
        @llm_completion_callback()
        def complete(self, prompt: str, formatted: bool = False, **_: Any) -> Any:
            return CompletionResponse(text=next(said for asked, said in TURNS if asked in prompt))

    LlamaIndexInstrumentor().instrument(tracer_provider=provider)
    Settings.llm, Settings.embed_model = Ferry(max_tokens=None), MockEmbedding(2)
    Settings.tokenizer = str.split
    nodes = [TextNode(id_=f"ferry-{n}", text=text) for n, text in enumerate(PASSAGES)]
    engine = VectorStoreIndex(nodes).as_query_engine()
    for question, _ in TURNS:
        engine.query(question)


def serve_phoenix() -> None:
    from phoenix.server.grpc_server import GrpcServer
    from phoenix.server.main import main

    # Spans go by HTTP. Its gRPC server would listen on every address, whatever the host is.
    GrpcServer.__aenter__ = AsyncMock()
    sys.argv = ["phoenix", "serve"]
    main()


def record_phoenix(port: int, working: str) -> None:
    os.environ |= {
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        "PHOENIX_WORKING_DIR": working,
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    }
    import httpx
    from phoenix.client import Client
    from phoenix.otel import register

    address = f"http://127.0.0.1:{port}"
    server = Process(target=serve_phoenix)
    server.start()
    try:
        waiting = httpx.HTTPTransport(retries=9)
        httpx.Client(transport=waiting, trust_env=False).get(f"{address}/healthz")
        for name, run in {"langchain": run_langchain, "llamaindex": run_llama_index}.items():
            run(
                register(
                    endpoint=f"{address}/v1/traces",
                    project_name=name,
                    set_global_tracer_provider=False,
                    verbose=False,
                )
            )
            spans = _settled(Client(base_url=address), name)
            spans.to_csv(FOLDER / f"phoenix-{name}.csv")
            spans.to_json(
                FOLDER / f"phoenix-{name}.jsonl", orient="records", lines=True, date_format="iso"
            )
            for route, kind in {"spans": "rest", "spans/otlpv1": "otlp"}.items():
                reply = httpx.get(f"{address}/v1/projects/{name}/{route}", trust_env=False)
                text = json.dumps(reply.raise_for_status().json())
                (FOLDER / f"phoenix-{name}-{kind}.json").write_text(text + "\n")
    finally:
        server.terminate()
        server.join()


def _settled(client: Any, project: str) -> Any:
    """Phoenix stores spans a little after it has taken them."""
    before = 0
    for _ in range(_WAIT_SECONDS // 3):
        time.sleep(3)
        spans = client.spans.get_spans_dataframe(project_identifier=project)
        if len(spans) == before > 0:
            return spans
        before = len(spans)
    raise SystemExit(f"Phoenix stored no spans for {project}.")


def record_ragas() -> None:
    os.environ["RAGAS_DO_NOT_TRACK"] = "true"
    from ragas import EvaluationDataset

    rows = [
        {"user_input": asked, "retrieved_contexts": PASSAGES, "response": said, "reference": said}
        for asked, said in TURNS
    ]
    dataset = EvaluationDataset.from_list(rows)
    dataset.to_csv(FOLDER / "ragas.csv")
    dataset.to_jsonl(FOLDER / "ragas.jsonl")
    dataset.to_pandas().to_csv(FOLDER / "ragas-pandas.csv")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        record_phoenix(int(sys.argv[1]) if sys.argv[1:] else 6006, scratch)
    for export in list(FOLDER.glob("phoenix-*[!z]")):
        Path(f"{export}.gz").write_bytes(gzip.compress(export.read_bytes(), mtime=0))
        export.unlink()
    record_ragas()
