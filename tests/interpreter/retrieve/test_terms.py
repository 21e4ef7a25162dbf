import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from generalagent.interpreter.retrieve import terms
from tests.support.retrieval import found, read


@pytest.mark.parametrize(
    ("text", "question"),
    [("北京是中国的首都。", "首都在哪里"), ("猫が好きです", "猫"), ("ฉันชอบกินมะม่วงมาก", "มะม่วง"), ("सेब लाल है", "सेब")],
)
def test_a_question_in_another_script_finds_only_its_own_passage(agent, project, text, question):
    (project / "a").write_text(text)
    (project / "b").write_text("上海很大 犬です สวัสดี केला")
    read(agent, "?")
    passages = found(agent, question)
    assert text in passages
    assert "上海" not in passages


@given(st.text(max_size=40))
def test_any_question_is_a_valid_query(question):
    db = sqlite3.connect(":memory:")
    db.execute(f"CREATE VIRTUAL TABLE t USING fts5 (terms, {terms.TOKENIZER})")
    assert db.execute("SELECT * FROM t WHERE t MATCH ?", (terms.query(question) or '""',)).fetchall() == []
