"""Runs the manual's examples and the docstrings' examples."""

import doctest
import importlib
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=\"(.+?)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = sorted(
    ".".join(["gapless", *path.relative_to(ROOT).with_suffix("").parts]).replace(
        "gapless.gapless", "gapless"
    )
    for folder in ("gapless", "problems", "heuristics", "exact", "instances")
    for path in (ROOT / folder).rglob("*.py")
    if re.search(r"^\s*>>> ", path.read_text(encoding="utf-8"), re.MULTILINE)
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_from_top_to_bottom(page, cli, capsys, tmp_path, monkeypatch):
    """A block with a title is a file. Commands must succeed, and print the status that is shown."""
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(text)
        elif language == "python" and text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(text, namespace, page.name, None, 0)
            assert (
                not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
                .run(test, clear_globs=False)
                .failed
            )
            namespace |= test.globs
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
            capsys.readouterr()
        elif language == "console":
            for line, shown in re.findall(
                r"^\$ gapless ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M
            ):
                command, _, target = line.replace("\\\n", " ").partition(" > ")
                outcome = cli(*shlex.split(command, comments=True))
                assert outcome.status == 0, f"{line}: {outcome.err}"
                for claim in re.findall(r"^(?:gap|status): .*", shown, re.MULTILINE):
                    assert claim in outcome.out, line
                if target:
                    Path(target.strip()).write_text(outcome.out)


@pytest.mark.parametrize(
    "page", [*PAGES, *ROOT.glob("docs/*/*.md"), *ROOT.glob("results/*.md")], ids=str
)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"gapless": importlib.import_module("gapless")}
    outcome = doctest.testmod(importlib.import_module(module), extraglobs=names)
    assert outcome.attempted
    assert not outcome.failed
