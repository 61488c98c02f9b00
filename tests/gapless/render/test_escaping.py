import csv
import io
from html import escape

import pytest

from gapless.core.files import written_whole
from gapless.render.blocks import Grid, Tree
from gapless.render.documents import to_csv, to_markdown
from gapless.render.dot import to_dot
from gapless.render.html import to_html
from gapless.render.latex import to_latex
from gapless.render.pictures import draw_trees, picture_style, save_figure
from gapless.render.terminal import to_text

LABELS = ["=1+1", "<b>", "a_b&c", '"x"', "[red]", ":smile:", r"$\bad$"]
GRID = Grid("title", ["label"], [[label] for label in LABELS])
TREE = Tree("root", [Tree(label, edge=label) for label in LABELS])


@pytest.mark.parametrize("block", [GRID, TREE, " ".join(LABELS)])
def test_labels_stay_text_in_terminal_and_html(block):
    assert all(label in to_text([block]) for label in LABELS)
    assert all(escape(label) in to_html([block]) for label in LABELS)


def test_control_characters_are_spelled_out():
    assert to_text(["\x1b[31mred\n"]) == r"\x1b[31mred\n"


def test_a_spreadsheet_gets_no_formula():
    cells = [row[0] for row in csv.reader(io.StringIO(to_csv(GRID)))]
    assert cells == ["label", "'=1+1", *LABELS[1:]]


def test_latex_markdown_and_dot():
    for text in (
        r"a\_b\&c",
        r"\textless{}b\textgreater{}",
        "{[}red{]}",
        r"\$\textbackslash{}bad\$",
    ):
        assert text in to_latex([GRID])
    assert r"| \<b\> |" in to_markdown([GRID])
    for text in (r'"\"x\""', '"a_b&amp;c"', r'"$\\bad$"'):
        assert text in to_dot([TREE])


def test_a_picture_does_not_read_labels_as_mathematics(tmp_path):
    with picture_style():
        save_figure(draw_trees([TREE]), tmp_path / "tree.png")
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


def test_a_failed_write_leaves_the_old_file(file):
    path = file("old")

    def fail_halfway():
        with written_whole(path) as draft:
            draft.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert [other.read_text() for other in path.parent.iterdir()] == ["old"]
