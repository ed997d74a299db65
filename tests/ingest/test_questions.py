import datetime
import json
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import openpyxl
import pytest

from skillrag.datasets import starter
from skillrag.errors import SkillRagError
from skillrag.ingest.questions import pasted_questions, read_questions
from skillrag.trace import Question

Save = Callable[..., Path]

CLEAN = [
    Question("1", "Where is the café, then?", ("Zürich",)),
    Question("2", "How many days?", ("25",)),
]
CSV = 'question,answer\n"Where is the café, then?",Zürich\nHow many days?,25\n'
SEMICOLONS = "question;answer\nWhere is the café, then?;Zürich\nHow many days?;25\n"
ROWS = [
    {"question": "Where is the café, then?", "answers": ["Zürich"]},
    {"question": "How many days?", "answer": 25.0},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
SAVED = {
    "q.csv": CSV,
    "q.csv.gz": CSV,
    "CAPITALS.CSV": CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "empty-rows.csv": CSV.replace("\n", "\n,\n\n"),
    "title.csv": "Questions\n\n" + CSV,
    "wide-title.csv": "Exported,Monday\n" + CSV,
    "other-names.csv": CSV.replace("question,answer", " Query , Ground Truth"),
    "macos.csv": unicodedata.normalize("NFD", CSV),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "nul.csv": CSV.replace("days?", "days?\0"),
    "semicolons.csv": SEMICOLONS,
    "sep-line.csv": "sep=;\n" + SEMICOLONS,
    "q.tsv": SEMICOLONS.replace(";", "\t"),
    "dpr.csv": "Where is the café, then?\t['Zürich']\nHow many days?\t['25']\n",
    "q.jsonl": LINES,
    "q.jsonl.gz": LINES,
    "lines.json": LINES,
    "lines.txt": LINES,
    "q.json": json.dumps(ROWS, indent=2),
    "array.jsonl": json.dumps(ROWS),
    "wrapped.json": json.dumps({"version": 2, "data": ROWS}),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_questions(save: Save, name: str) -> None:
    assert read_questions(save(name, SAVED[name])) == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(save: Save, encoding: str) -> None:
    assert read_questions(save("q.csv", CSV, encoding)) == CLEAN


def test_chinese_in_gbk(save: Save) -> None:
    path = save("q.csv", "问题,答案\n年假有几天？,十五天\n", "gbk")
    assert read_questions(path) == [Question("1", "年假有几天？", ("十五天",))]


@pytest.mark.parametrize(
    ("question", "encoding"),
    [
        ("Πόσες ημέρες άδεια δικαιούνται οι υπάλληλοι κάθε χρόνο;", "cp1253"),
        ("Çalışanların her yıl kaç gün izin hakkı vardır, değişiklik nasıl yapılır?", "cp1254"),
        ("כמה ימי חופשה מגיעים לעובדים בכל שנה?", "cp1255"),
        ("كم يوما من الإجازة يحق للموظفين كل عام؟", "cp1256"),
        ("พนักงานมีสิทธิ์ลาพักร้อนกี่วันต่อปี", "cp874"),
    ],
)
def test_the_code_pages_of_other_alphabets(save: Save, question, encoding) -> None:
    path = save("q.csv", f'question\n"{question}"\n', encoding)
    assert read_questions(path) == [Question("1", question)]


def test_the_starter_files_read_as_the_starter_does() -> None:
    assert read_questions(starter.FOLDER / "test.jsonl") == starter.questions("test")


def test_kind_and_source_are_kept_and_type_is_not_a_kind(save: Save) -> None:
    rows = [
        {"id": 0, "_id": "x", "question": "Who?", "kind": "Unanswerable", "source": "wiki"},
        {"question": "Why?", "type": "bridge", "hops": [[1]], "support": [7, "p"]},
    ]
    assert read_questions(save("q.json", json.dumps(rows))) == [
        Question("0", "Who?", kind="unanswerable", source="wiki"),
        Question("2", "Why?", support=("7", "p")),
    ]


def test_lists_in_cells(save: Save) -> None:
    text = """question,answers,answer 2,support
A?,red | crimson,scarlet,p1; p2
B?,"[""x, y"", ""z""]",,"['p3']"
C?,"Paris, France; Europe",,
"""
    assert [(q.answers, q.support) for q in read_questions(save("q.csv", text))] == [
        (("red", "crimson", "scarlet"), ("p1", "p2")),
        (("x, y", "z"), ("p3",)),
        (("Paris, France; Europe",), ()),
    ]


@pytest.mark.parametrize(
    ("name", "head"), [("q.csv", "question\n"), ("q.csv", ""), ("q.txt", "\n"), ("q", "")]
)
def test_one_a_line_keeps_commas_and_quotes(save: Save, name: str, head: str) -> None:
    texts = ["Who, if anyone?", '"Dune" is by whom?', "Why?"]
    assert [q.question for q in read_questions(save(name, head + "\n".join(texts)))] == texts


def test_a_workbook_with_notes_a_title_and_typed_cells(tmp_path: Path) -> None:
    book = openpyxl.Workbook()
    book.worksheets[0].append(["About"])
    book.worksheets[0].append(["Written in spring."])
    sheet = book.create_sheet("Set")
    sheet.append(["Our questions"])
    sheet.append([])
    sheet.append([None, "Question", "Answer"])
    for answer in (25.0, datetime.date(2024, 3, 1), 0.15, 420):
        sheet.append([None, "What?", answer])
    sheet["C6"].number_format, sheet["C7"].number_format = "0%", "00000"
    book.save(tmp_path / "q.xlsx")
    answers = [question.answers for question in read_questions(tmp_path / "q.xlsx")]
    assert answers == [("25",), ("2024-03-01",), ("15%",), ("00420",)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.jsonl", '{"question": "A?"}\n\n{"question": " "}', "line 3 has a blank question"),
        ("q.jsonl", '{"question": "A?"}\n{"question": oops}', "line 2 is not valid JSON"),
        ("q.jsonl", '{"question": ["A?"], "id": 1}', "line 1 has a list or an object"),
        ("q.jsonl", '{"question": "A?", "answers": [{}]}', "a list of texts for 'answers'"),
        ("q.json", '[{"question": "A?"}', "expecting ',' delimiter"),
        ("q.txt", "A?\n" + "x" * 1001, "line 2 has a question of 1,001 characters"),
        ("q.csv", "id,question\na,A?\na,B?\n", "row 3 repeats the id 'a' of row 2"),
        ("q.csv", "ask,reply\nA?,b\n", "no column named 'question' (found: 'ask', 'reply')"),
        ("q.csv", "question,Question\nA?,B?\n", "has 'question' twice"),
        ("q.csv", "question,answer\nA, then?,b\n", "row 2 has 3 cells under a header of 2"),
        ("q.csv", 'question,answer\n"A?,b\nC?,d\n', "row 2 has a quotation mark that is unclosed"),
        ("q.csv", "question,answer\n", "it holds no questions"),
        ("q.txt", "Où été café?\n".encode() * 5000 + b"\xff", "it mixes encodings"),
        ("q.xlsx", "question\nA?\n", "it is damaged, or is not XLSX"),
        ("q.pdf", "A?", "questions come as JSON Lines"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_name_the_file_and_the_place(
    save: Save, name: str, content: str | bytes, message: str
) -> None:
    with pytest.raises(SkillRagError, match=f"^Cannot read .*{name}: .*{re.escape(message)}"):
        read_questions(save(name, content))


def test_a_missing_file_and_a_folder(tmp_path: Path) -> None:
    with pytest.raises(SkillRagError, match="there is no such file"):
        read_questions(tmp_path / "q.csv")
    with pytest.raises(SkillRagError, match="it is not a file"):
        read_questions(tmp_path)


def test_pasted_questions() -> None:
    longest = "x" * 1000
    assert pasted_questions(f" Who? \r\n\r\n{longest}\n") == [
        Question("1", "Who?"),
        Question("2", longest),
    ]
    with pytest.raises(SkillRagError, match="line 2 has a question of 1,001"):
        pasted_questions(f"\n{longest}x")
    with pytest.raises(SkillRagError, match="There are no questions"):
        pasted_questions(" \n")


@pytest.mark.parametrize(
    ("cell", "answers"),
    [
        ("['a b' \"it's\"\n 'c, d']", ("a b", "it's", "c, d")),
        ("array(['a', 'array(1)'], dtype='<U8')", ("a", "array(1)")),
        ("[np.str_('a'), np.int64(3), nan]", ("a", "3")),
        ("[ 1 -2  3.5]", ("1", "-2", "3.5")),
        ("('a', 'b')", ("a", "b")),
        ("{'b', 'a'}", ("a", "b")),
        ("(1, 2)", ("(1, 2)",)),
        ("[see note]", ("[see note]",)),
        ('{"a": 1, "b": 2}', ('{"a": 1, "b": 2}',)),
    ],
)
def test_lists_as_numpy_and_pandas_write_them(save: Save, cell: str, answers: tuple[str]) -> None:
    quoted = cell.replace('"', '""')
    (question,) = read_questions(save("q.csv", f'Input,Expected output\nA?,"{quoted}"\n'))
    assert question.answers == answers


def test_a_list_that_numpy_cut_short_is_refused(save: Save) -> None:
    with pytest.raises(SkillRagError, match="row 2 has a list for 'answers' that was cut short"):
        read_questions(save("q.csv", "question,answers\nA?,['a' 'b' ... 'z']\n"))


def test_support_lists_alternatives(save: Save) -> None:
    rows = [
        {"question": "A?", "support": [["a.md", "b.md"], "c.md"], "source": "d.md"},
        {"question": "B?", "source": ["a.md, Pay", "c.pdf"]},
    ]
    assert [each.support for each in read_questions(save("q.json", json.dumps(rows)))] == [
        ("a.md OR b.md", "c.md"),
        ("a.md, Pay", "c.pdf"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Where is the café, then?\tZürich\nHow many days?\t25",
        "Answer\tQuestion\r\nZürich\tWhere is the café, then?\r\n\t\r\n25\tHow many days?\r\n",
        'Test question\tExpected output\n"Where is the café,\nthen?"\tZürich\nHow many days?\t25',
        "Our set\n\nQuestion\tAnswer\nWhere is the café, then?\tZürich\nHow many days?\t25",
        "1.\tWhere is the café, then?\tZürich\n2.\tHow many days?\t25\n",
    ],
)
def test_spreadsheet_columns_pasted_or_saved(save: Save, text: str) -> None:
    assert pasted_questions(text) == CLEAN
    assert read_questions(save("q.txt", text)) == read_questions(save("q.tsv", text)) == CLEAN


def test_what_was_not_read_is_named(tmp_path: Path) -> None:
    book, notes = openpyxl.Workbook(), list[str]()
    book.worksheets[0].append(["Ask", "Owner"])
    book.worksheets[0].append(["Who signs?", "Oda"])
    for name in ("HR", "IT"):
        book.create_sheet(name).append(["id", "question", "Model reply"])
        book[name].append([1, "Why?", "So"])
    book.save(tmp_path / "q.xlsx")
    assert [q.id for q in read_questions(tmp_path / "q.xlsx", notes.append)] == ["1", "IT-1"]
    pasted_questions("Why?\tSo\tOda", notes.append)
    assert notes == [
        "q.xlsx: the sheet 'Sheet' was not read: it has no column named 'question'.",
        "q.xlsx: these columns were not read: 'Model reply'.",
        "column 3 was not read: add a header that names the columns.",
    ]


def test_a_stray_tab_does_not_make_columns() -> None:
    questions = pasted_questions("Who?\nWhat is\tthis?\n\tWhy?\nList the steps\nHow?")
    assert [each.question for each in questions][1:4] == ["What is this?", "Why?", "List the steps"]
