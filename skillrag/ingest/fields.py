"""The names that each field goes by in people's files."""

from skillrag.ingest.record import Names, folded


def spelled(spellings: str) -> Names:
    return tuple(folded(spelling) for spelling in spellings.split())


QUESTION = spelled(
    "question questions query question_text user_input prompt input q 问题 frage pregunta"
)
QUESTION_ID = spelled("id question_id qid query_id 编号")
GOLD_ANSWERS = spelled(
    "answers golden_answers gold_answers gold_answer expected_answers expected_answer "
    "correct_answers correct_answer reference_answers reference_answer ground_truths ground_truth "
    "expected_outputs expected_output expected_response ground_truth_answer gt_answer ideal_answer"
)
ANSWERS = GOLD_ANSWERS + spelled(
    "answer references reference expected gold a 答案 antwort respuesta réponse"
)
SUPPORT = spelled(
    "support support_ids support_id supporting_ids supporting_passages passage_ids gold_ids"
)
CONTEXTS = spelled(
    "reference_contexts reference_context ground_truth_contexts ground_truth_context"
)
"""Support as the passages' own text."""
CONTEXT_IDS = spelled("reference_context_ids")
LOOSE_CONTEXTS = spelled("contexts context")
"""Support in a test set, but what was retrieved in a log."""
SOURCE_FILES = spelled("source sources source_file source_files source_document source_documents")
KIND = spelled("kind")
SOURCE = spelled("source")

PREDICTION = spelled(
    "prediction predictions predicted_answer predicted pred response output actual_output "
    "generated_answer"
)

PASSAGE_ID = spelled("id passage_id chunk_id doc_id document_id pid")
TITLE = spelled("title heading 标题")
TEXT = spelled("text contents content passage page_content body 正文 内容")
