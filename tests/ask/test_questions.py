import pytest

from botstance.ask.questions import read_questions
from botstance.ask.records import AskedQuestion
from botstance.errors import InputError

ONE, TWO = "Which café is best, and why?", 'Is "A" cheaper than 1,000; or not'
TABLE = f'question,topic\n"{ONE}",food\n"Is ""A"" cheaper than 1,000; or not",\n'


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (f"{ONE}\n{TWO}", "q.txt"),
        (f"\ufeff# Ours\r\n\r\n {ONE} \r\n{TWO}\r\n{ONE}\r\n", "q.txt"),
        (f"{ONE}\n{TWO}\n".encode("utf-16"), "q.txt"),
        (f"```text\n{ONE}\n{TWO}\0\n```".replace(" ", "\xa0"), "q.txt"),
        (f'Questions\n"{ONE}"\n{TWO}\n', "q.csv"),
        (f'"{ONE}"\n{TWO}\n', "q.csv"),
    ],
)
def test_a_line_each(write, content, name):
    assert read_questions(str(write(content, name))) == (AskedQuestion(ONE), AskedQuestion(TWO))


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.encode("cp1252"),
        f"Our list,\n,\n{TABLE},\n",
        f"Topic\tNo\t Prompt \nfood\t1\t{ONE}\n\t2\t{TWO}\n",
        f"topic,question\nfood,{ONE}\n,{TWO}\n",
        TABLE.replace(f'"{ONE}"', ONE),
        f"TOPIC;QUESTION\nfood;{ONE}\n;{TWO}\n",
    ],
)
def test_a_table(write, content):
    assert read_questions(str(write(content, "q.csv"))) == (
        AskedQuestion(ONE, "food"),
        AskedQuestion(TWO),
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("\n# none\n", "no questions"),
        ("question,topic\n", "no questions"),
        ("food,Which café?\ncars,Which car?\n", "several columns"),
        ('question,topic\n"Which,food\n', "line 2"),
        ("topic\nfood\n", "none titled"),
        ('{"format": 1}\n{"assistant": "claude"}', "is JSON"),
        ('[\n "Why?"\n]', "is JSON"),
        ("<!DOCTYPE html>\n<p>Why?", "is HTML"),
        ("# Ours\n\nUser-agent: *\nDisallow: /", "is a robots.txt"),
        ("a" * 10_001, "over 10,000 characters"),
        ("".join(f"Q{number}?\n" for number in range(10_001)), "over 10,000 questions"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_refused(write, content, words):
    with pytest.raises(InputError, match=words):
        read_questions(str(write(content, "q.csv")))
