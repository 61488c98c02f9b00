"""What `verify` found."""

from dataclasses import dataclass, field

from gapless.render.blocks import printable

ESTABLISHED, FALSE, UNDECIDED = 0, 1, 3


@dataclass(repr=False)
class Verdict:
    """The claims that are established, those that are false, and those that stay open."""

    checked: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @property
    def status(self) -> int:
        """The command's exit status."""
        if self.mismatches:
            return FALSE
        return UNDECIDED if self.unchecked else ESTABLISHED

    @property
    def ok(self) -> bool:
        """Whether every claim is established."""
        return self.status == ESTABLISHED

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        kinds = {
            "checked": self.checked,
            "not checked": self.unchecked,
            "MISMATCH": self.mismatches,
        }
        conclusion = {
            ESTABLISHED: "the result is established",
            FALSE: "the result is false",
            UNDECIDED: "nothing false was found, but the result is not established",
        }[self.status]
        lines = [f"{kind}: {line}" for kind in kinds for line in kinds[kind]]
        return "\n".join(map(printable, [*lines, f"verdict: {conclusion}"]))
