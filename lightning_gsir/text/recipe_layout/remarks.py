"""What the user is told about a recipe's text."""

from dataclasses import dataclass, field

from lightning_gsir.console import note
from lightning_gsir.errors import UserError, some
from lightning_gsir.text.recipe_layout.lines import Line


@dataclass
class Remarks:
    where: str
    left_out: list[Line] = field(default_factory=list)
    _doubts: list[str] = field(default_factory=list)

    def doubt(self, line: Line, why: str) -> None:
        """For a line that has a likely reading, and another."""
        self._doubts.append(self._about(line, why))

    def refusal(self, line: Line, why: str) -> UserError:
        """For a line where either reading could lose a step or invent one."""
        return UserError(self._about(line, why))

    def tell(self) -> None:
        if lines := sorted((line for line in self.left_out if line.text), key=lambda line: line.place):
            named = some((f"line {line.place} {line.text[:40]!r}" for line in lines), 20)
            note(f"{self.where}: neither title, ingredient nor step, so left out: {named}")
        for doubt in self._doubts[:10]:
            note(doubt)

    def _about(self, line: Line, why: str) -> str:
        return f"{self.where}, line {line.place}: {line.text[:40]!r} {why}"
