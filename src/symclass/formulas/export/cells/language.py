"""The few operations on text that SQL and spreadsheets share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from symclass.tables.cells import Column

_NESTED = 9  # calls in one step. Before version 3.46, SQLite's parser holds only about 15.


class Cell(NamedTuple):
    """Expressions for one cell."""

    text: str  # empty in a gap
    typed: str | None = None  # whether it is a number or a date by its type, and so no text
    value: str = ""  # what it is then


class Way(NamedTuple):
    """One of two ways to write a column, such as with a decimal comma."""

    name: str
    fits: str  # whether the cell can be read so
    value: str


class Reading(NamedTuple):
    readable: str
    gap: str
    value: str = ""  # of all but categories, where it is readable and no gap
    is_member: Callable[[Sequence[str]], str] | None = None
    # By a way's name: whether the cell is only taken to be written so, as the training table was,
    # and whether it suggests that its table is not.
    assumes: Mapping[str, str] = {}
    opposes: Mapping[str, str] = {}


class Language(ABC):
    """Its methods take and return expressions, but for the texts and numbers that they name."""

    # length, lower, trim, replace, part (from 1), join, same, number (of plain text), double, floor
    templates: Mapping[str, str]

    @abstractmethod
    def cell(self, column: Column) -> Cell:
        """Begin to read a column. Later steps are named after it."""

    @abstractmethod
    def step(self, name: str, expression: str) -> str:
        """Compute an expression once. Returns how to refer to it."""

    @abstractmethod
    def in_any_row(self, name: str, condition: str) -> str: ...

    @abstractmethod
    def literal(self, text: str) -> str: ...

    @abstractmethod
    def constant(self, number: float) -> str: ...

    @abstractmethod
    def one_of(self, value: str, options: Sequence[str] | Sequence[float]) -> str: ...

    @abstractmethod
    def only(self, characters: str, value: str) -> str: ...

    @abstractmethod
    def all(self, *conditions: str) -> str: ...

    @abstractmethod
    def any(self, *conditions: str) -> str: ...

    def no(self, condition: str) -> str:
        return f"NOT({condition})"

    def call(self, name: str, *arguments: object) -> str:
        return self.templates[name].format(*arguments)

    @abstractmethod
    def first(self, cases: Sequence[tuple[str, object]], otherwise: object) -> str:
        """The value beside the first condition that holds. No other value is computed."""

    def replaced(self, name: str, value: str, pairs: Sequence[tuple[str, str]]) -> str:
        for start in range(0, len(pairs), _NESTED):
            for old, new in pairs[start : start + _NESTED]:
                value = self.call("replace", value, self.literal(old), self.literal(new))
            value = self.step(name, value)
        return value

    def shape(self, value: str) -> str:
        return self.replaced("shape", value, [(digit, "0") for digit in "123456789"])

    def part(self, value: str, start: object, count: object = 9999) -> str:
        return self.call("part", value, start, count)

    def has(self, value: str, text: str) -> str:
        shorter = self.call("replace", value, self.literal(text), self.literal(""))
        return f"{self.call('length', shorter)} < {self.call('length', value)}"

    def starts(self, value: str, text: str) -> str:
        return self.call("same", self.part(value, 1, len(text)), self.literal(text))

    def ends(self, value: str, text: str) -> str:
        padded = self.call("join", self.literal("~" * len(text)), value)  # for a short value
        end = self.part(padded, f"{self.call('length', value)} + 1")
        return self.call("same", end, self.literal(text))

    def shortened(self, value: str, count: object) -> str:
        return self.part(value, 1, f"{self.call('length', value)} - {count}")

    def stripped(self, value: str, starts: Sequence[str] = (), ends: Sequence[str] = ()) -> str:
        """A step without the first of these starts or ends that the value has."""
        cases = [(self.starts(value, text), self.part(value, len(text) + 1)) for text in starts]
        cases += [(self.ends(value, text), self.shortened(value, len(text))) for text in ends]
        return self.step("stripped", self.call("trim", self.first(cases, value)))

    def when(self, name: str, condition: str, value: str, otherwise: object = 0) -> str:
        return self.step(name, self.first([(condition, value)], otherwise))
