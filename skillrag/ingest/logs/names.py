"""The names that each part of a logged answer goes by, the preferred one first."""

from skillrag.ingest import fields
from skillrag.ingest.fields import spelled

QUESTION = fields.QUESTION + spelled(
    "user_query user_question user_message query_str search_query query_bundle messages"
)
ANSWER = fields.PREDICTION + spelled(
    "model_answer bot_answer system_answer llm_answer rag_answer final_answer llm_response "
    "model_response bot_response generated_text generation completion answer reply output_text "
    "result 答案 回答 antwort respuesta réponse"
)
REFERENCE = fields.GOLD_ANSWERS + spelled(
    "reference references reference_outputs expected gold 参考答案"
)
PASSAGES = spelled(
    "passages retrieved_contexts retrieved_context retrieval_context retrieval_result "
    "retrieval_results retrieved_passages retrieved_documents retrieved_docs retrieved_chunks "
    "source_documents source_nodes contexts documents chunks docs ctxs context passage evidence "
    "search_results retrieved sources 上下文 kontext contexto"
)
PASSAGE_IDS = spelled("retrieved_context_ids passage_ids context_ids retrieved_ids chunk_ids")
SUPPORT = tuple(name for name in fields.SUPPORT if name not in PASSAGE_IDS) + (
    fields.CONTEXTS + fields.CONTEXT_IDS
)
HISTORY = spelled("history chat_history conversation_history previous_turns conversation")
SESSION = spelled("session_id conversation_id thread_id chat_id")

FIELDS = {
    "id": fields.QUESTION_ID + spelled("request_id message_id trace_id"),
    "question": QUESTION,
    "passages": PASSAGES,
    "answer": ANSWER,
    "reference": REFERENCE,
    "support": SUPPORT,
    "history": HISTORY,
    "session": SESSION,
    "writer": spelled("writer system_name system model model_name"),
    "kind": fields.KIND,
}
"""Those that `--column` can map."""
