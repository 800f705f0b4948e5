"""The manual's Python examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import followspot
from followspot.cli.main import COMMANDS, build_parser

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    blocks = re.findall(r"(<!-- not run -->\s*)?```python\n(.*?)```", text_of(page), re.DOTALL)
    return [code for skipped, code in blocks if not skipped]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_python_examples_run(page, demo, tmp_path, monkeypatch):
    shutil.copy(demo.path, tmp_path / "clip.mp4")
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in examples(page):
        exec(compile(code, str(page), "exec"), names)
    assert len(names) > 1


def test_commands_parse():
    text = "\n".join(map(text_of, PAGES)).replace("\\\n", " ")
    lines = re.findall(rf"^ *followspot ((?:{'|'.join(COMMANDS)})\b.*)", text, re.MULTILINE)
    concrete = [line for line in lines if not re.search(r"[\[$]|\bDATASET\b", line)]
    assert len(concrete) > 20
    for words in (shlex.split(line, comments=True) for line in concrete):
        build_parser(words[0]).parse_args(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_scripts_and_tests_named_exist():
    text = "\n".join(map(text_of, PAGES))
    named = set(re.findall(r"\b(?:benchmarks|scripts|tests)/[\w/]+\.py", text))
    assert len(named) > 10
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_api_is_flat_and_all_of_it_is_listed():
    listed = set(re.findall(r"`(\w+)`", text_of(ROOT / "docs/api.md")))
    assert [name for name in followspot.__all__ if name not in listed] == []
    assert all(getattr(followspot, name).__name__ == name for name in followspot.__all__)
    deep = re.findall(r"from (followspot\.\S+) import", "\n".join(map(text_of, PAGES)))
    assert deep == ["followspot.evaluation.adapters.got10k"]  # which needs its toolkit to import
