"""Blocks as LaTeX that pdflatex compiles with its default fonts, whatever the text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise, product

from gapless.render.blocks import (
    NAME_CHARACTERS,
    Block,
    Bold,
    Grid,
    code_points,
    printable,
    wrapped,
)

PACKAGES = r"\usepackage{booktabs,graphicx}"
_PREAMBLE = rf"""% {PACKAGES}
% Text in a script that pdflatex's fonts lack is printed as code points. With fonts that have it,
% put \newcommand{{\otherscript}}[2]{{#1}} before this file.
\providecommand{{\otherscript}}[2]{{[#2]}}
"""
# With its caption, this many lines fit on a page of the narrowest standard class.
_LINES_A_PAGE = 36
# Across a full page, this leaves type of about 7 points.
_CHARACTERS_A_LINE = 145
_SIGN = re.compile(r"(?<![\w-])-(?=\d)")

_GREEK = {
    "αβγδεζηθικλμ": "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu",
    "νξπρςστυφχψω": "nu xi pi rho varsigma sigma tau upsilon phi chi psi omega",
    "ΓΔΘΛΞΠΣΦΨΩ": "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
}
_SIGNS = {"≥≤≠≈±∞†→·\xd7\xb5": "geq leq neq approx pm infty dagger to cdot times mu"}
_LETTERS = {"ßæÆœŒøØłŁ\u0131": "ss ae AE oe OE o O l L i"}
_T1_LETTERS = {"ąĄęĘįųđĐðÐþÞ": "k{a} k{A} k{e} k{E} k{i} k{u} dj DJ dh DH th TH"}
_SYMBOLS = {"…°€£§²": "dots textdegree texteuro pounds S texttwosuperior"}


def _commands(names: dict[str, str], form: str) -> dict[str, str]:
    return {
        character: form % name
        for characters, spelled in names.items()
        for character, name in zip(characters, spelled.split(), strict=True)
    }


_CHARACTERS = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {'"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    # A row that opens with one of these would be read as part of the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"\N{EN DASH}": "--", "\N{EM DASH}": "---", "\N{MINUS SIGN}": "$-$", "\xa0": "~"}
    | {"\u2018": "`", "\u2019": "'", "\u201c": "``", "\u201d": "''"}
    | _commands(_LETTERS | _SYMBOLS, r"\%s{}")
    | _commands(_T1_LETTERS, r"{\fontencoding{T1}\selectfont\%s}")
    | _commands(_GREEK | _SIGNS, r"$\%s$")
)
# Combining marks. TeX sets one above a letter, and can then put another below it.
_ABOVE = _commands({"\u0300\u0301\u0302\u0303\u0304\u0306": "` ' ^ ~ = u"}, "%s")
_ABOVE |= _commands({"\u0307\u0308\u030a\u030b\u030c": '. " r H v'}, "%s")
_BELOW = _commands({"\u0323\u0326\u0327\u0331": "d c c b"}, "%s")


def escaped(value: object) -> str:
    text = _escaped(printable(value))
    return f"\\textbf{{{text}}}" if isinstance(value, Bold) else text


# The cells of a long table repeat.
@lru_cache(maxsize=2**14)
def _escaped(text: str) -> str:
    stretches = re.split(r"([^\x00-\x7f]+)", unicodedata.normalize("NFC", text))
    return "".join(map(_spelled, stretches))


def _spelled(word: str) -> str:
    """A stretch of ASCII, or one without any, which goes whole if the fonts lack a letter."""
    characters = [_character(character) for character in word]
    if None in characters:
        return rf"\otherscript{{{word}}}{{{code_points(word)}}}"
    text = "".join(filter(None, characters))
    # Two hyphens would be set as a dash.
    return re.sub("-(?=-)", "-{}", text) if word.isascii() else text


@cache
def _character(character: str) -> str | None:
    if character.isascii() or character in _CHARACTERS:
        return _CHARACTERS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    above, below = ([kind[m] for m in marks if m in kind] for kind in (_ABOVE, _BELOW))
    if not letter.isascii() or len(above) > 1 or len(above + below) < len(marks):
        return None
    letter = _CHARACTERS.get(letter, letter)
    for accent in above + below:
        letter = rf"\{accent}{{{letter}}}"
    return letter


def to_latex(blocks: Iterable[Block]) -> str:
    """A fragment to `\\input`. Wide tables are cut into panels, and long ones into pages."""
    parts = ("\n".join(_floats(b)) if isinstance(b, Grid) else escaped(b) for b in blocks if b)
    return _PREAMBLE + "\n" + "\n\n".join(parts) + "\n"


def _floats(grid: Grid) -> Iterator[str]:
    pages = _pages(grid)
    for number, (panel, page) in enumerate(product(grid.panels(_CHARACTERS_A_LINE), pages)):
        yield r"\begin{table}[!htbp]\centering\small"
        if number:
            yield rf"\addtocounter{{table}}{{-1}}\caption[]{{{escaped(grid.title)}, continued}}"
        else:
            yield rf"\caption{{{escaped(grid.title)}}}"
        yield r"\smallskip\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield from _tabular(panel, panel.rows[page])
        yield r"}\end{table}"
        if len(pages) > 1:
            yield r"\clearpage"  # LaTeX holds only so many floats back.


def _pages(grid: Grid) -> list[slice]:
    starts, room = [0], _LINES_A_PAGE
    for number, row in enumerate(grid.rows):
        lines = max((len(_lines_of(name)) for name in row[: grid.labels]), default=1)
        if lines > room and number:
            starts.append(number)
            room = _LINES_A_PAGE
        room -= lines
    return [slice(*ends) for ends in pairwise([*starts, len(grid.rows)])]


def _tabular(grid: Grid, rows: Sequence[Sequence[object]]) -> Iterator[str]:
    def row(cells: Sequence[object]) -> str:
        names = [_name(cell, "[t]{@{}l@{}}") for cell in cells[: grid.labels]]
        figures = [_SIGN.sub("$-$", escaped(cell)) for cell in cells[grid.labels :]]
        return " & ".join(names + figures) + r" \\"

    columns = "l" * grid.labels + "r" * (len(grid.header) - grid.labels)
    yield rf"\begin{{tabular}}{{{columns}}}\toprule"
    if spans := grid.spans():
        titles = ((len(span), _name(name, "[b]{@{}c@{}}")) for name, span in spans)
        yield " & ".join(rf"\multicolumn{{{n}}}{{c}}{{{title}}}" for n, title in titles) + r" \\"
        yield "".join(rf"\cmidrule(lr){{{s.start + 1}-{s.stop}}}" for name, s in spans if name)
    yield from (row(grid.header), r"\midrule", *map(row, rows), r"\bottomrule\end{tabular}%")


def _name(name: object, alignment: str) -> str:
    """A long name would make the whole table shrink, so it is set in several lines."""
    first, *more = map(escaped, _lines_of(name))
    lines = r"\\".join([first, *more])
    return rf"\begin{{tabular}}{alignment}{lines}\end{{tabular}}" if more else first


def _lines_of(name: object) -> list[str]:
    text = unicodedata.normalize("NFC", printable(name))
    if len(text) <= NAME_CHARACTERS and text.isascii():
        return [text]
    printed = sum(1 if _character(each) else len(code_points(each)) + 1 for each in text)
    return wrapped(text, NAME_CHARACTERS * len(text) // printed)
