"""A result that can print, draw and convert itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gapless import registry
from gapless.core.errors import InputError
from gapless.core.result import LiveResult, Result
from gapless.render import plain
from gapless.render.blocks import Block, Tree
from gapless.render.overview import summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(kw_only=True, repr=False, eq=False)
class ShownResult(LiveResult):
    """The view that is registered for its problem has `blocks(result)`, and may have
    `figure(result)`, `graph(result)` and `recode(result, records, rows, cols)`.
    """

    @classmethod
    def of(cls, result: Result) -> "ShownResult":
        shown = cls(**vars(result))
        shown.parts = [cls.of(part) for part in result.parts]
        return shown

    def blocks(self) -> list[Block]:
        notes = [f"note: {note}" for note in self.notes]
        if read := self.provenance.get("read"):
            notes.insert(0, f"read: {read}")
        solution = [] if self.instance is None else self._view().blocks(self)
        return [*summary(self), *solution, *([""] if notes else []), *notes]

    def __repr__(self) -> str:
        from gapless.render.terminal import to_text

        return to_text(self.blocks())

    def _repr_html_(self) -> str:
        from gapless.render.html import to_html

        return to_html(self.blocks())

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Draw the solution, and save the picture if a path is given."""
        from gapless.render.pictures import draw_trees, picture_style, save_figure

        with picture_style():
            draw = getattr(self._view(), "figure", None)
            figure = (draw and draw(self)) or draw_trees(self._trees())
            if path is not None:
                save_figure(figure, path)
        return figure

    def to_dot(self) -> str:
        """The solution's trees as Graphviz DOT."""
        from gapless.render.dot import to_dot

        return to_dot(self._trees())

    def to_networkx(self) -> Any:
        """The conflict graph, hierarchy or tree as a networkx graph."""
        if not hasattr(self._view(), "graph"):
            raise InputError("this result has no graph")
        return self._view().graph(self)

    def recode(self, records: Any, *, rows: str | None = None, cols: str | None = None) -> Any:
        """A copy of the records, with a column `NAME_group` for each variable that was grouped.

        `rows` and `cols` name the variables' columns, if the table did not.

        >>> result = gapless.group("hair_eye")
        >>> result.recode({"hair": ["Red", " Blond"]}, rows="hair")["hair_group"]
        ['R1', 'R2']
        """
        if not hasattr(self._view(), "recode"):
            raise InputError("only a result of `group` can recode records")
        return self._view().recode(self, records, rows, cols)

    def _view(self) -> Any:
        return registry.views.get(self.problem, plain)

    def _trees(self) -> list[Tree]:
        trees = [block for block in self.blocks() if isinstance(block, Tree)]
        if not trees:
            raise InputError("this result has nothing to draw")
        return trees
