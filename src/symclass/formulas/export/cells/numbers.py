"""Numbers as text, in SQL or a workbook."""

from symclass.formulas.export.cells.language import Language, Way
from symclass.tables.cells import Column
from symclass.tables.cells.numbers import AMOUNT, is_plural

_LIMITS = ("<=", ">=", "<", ">", "\N{LESS-THAN OR EQUAL TO}", "\N{GREATER-THAN OR EQUAL TO}")
_RUNS = [("00", "0")] * 5  # Up to 32 digits become one.
_GROUP = "1"  # In a shape, a separator and its three digits.


def plain_value(say: Language, text: str) -> tuple[str, str]:
    """Whether the text is a number as programs write one, and its value then."""
    unsigned = say.when("unsigned", say.one_of(say.part(text, 1, 1), "+-"), say.part(text, 2), text)
    shape = say.shape(unsigned)
    fits = say.step("fits", _is_plain(say, shape, say.replaced("form", shape, _RUNS), "."))
    return fits, say.when("number", fits, say.call("number", text))


def _is_plain(say: Language, shape: str, form: str, mark: str) -> str:
    """An exponent has at most two digits: PostgreSQL gives up the query on 1e999."""
    amounts = ["0", f"0{mark}", f"0{mark}0", f"{mark}0"]
    powers = [amount + power for amount in amounts for power in ("e0", "e-0", "e+0")]
    small = say.all(say.one_of(form, powers), say.no(say.ends(shape, "000")))
    return say.any(say.one_of(form, amounts), small)


def number_ways(say: Language, text: str, column: Column) -> tuple[list[Way], str]:
    """The text as a number with a decimal point and with a comma, and whether it has either."""
    bare, scale = _without_unit(say, text, column), say.literal("")
    if column.percent:
        scale = say.when("scale", say.ends(bare, "%"), say.literal("e-2"), scale)
        bare = say.stripped(bare, ends=["%"])
    sign = say.when("sign", say.starts(bare, "-"), "-1", 1)
    unsigned = say.stripped(bare, starts="+-")
    shape = say.shape(unsigned)
    usable = say.any(say.call("same", scale, say.literal("")), say.no(say.has(shape, "e")))
    ways = []
    for name, mark, other in ("point", ".", ","), ("comma", ",", "."):
        groups = [(f"{separator}000", _GROUP) for separator in (other, " ", "'")]
        form = say.replaced("form", shape, [*groups, *_RUNS, *[(2 * _GROUP, _GROUP)] * 2])
        grouped = say.all(
            say.one_of(form, [f"0{_GROUP}{end}" for end in ("", mark, f"{mark}0")]),
            say.no(say.any(say.starts(shape, "0000"), say.starts(unsigned, "0"))),
        )
        fits = say.any(_is_plain(say, shape, form, mark), grouped)
        fits = say.step(f"fits_{name}", say.all(fits, usable) if column.percent else fits)
        digits = unsigned
        for old, new in (other, ""), (" ", ""), ("'", ""), *[(",", ".")] * (mark == ","):
            digits = say.call("replace", digits, say.literal(old), say.literal(new))
        digits = say.call("join", digits, scale) if column.percent else digits
        ways.append(Way(name, fits, say.when(name, fits, f"{sign} * {say.call('number', digits)}")))
    return ways, say.any(*(say.has(shape, text) for text in ("0.", ".0", "0,", ",0")))


def _without_unit(say: Language, text: str, column: Column) -> str:
    """The amount with its sign in front, also where accounts write ($4.00) or $-."""
    text = say.stripped(say.replaced("minus", text, [("\N{MINUS SIGN}", "-")]), starts=_LIMITS)
    loss = say.all(say.starts(text, "("), say.ends(text, ")"))
    inside = say.call("join", say.literal("-"), say.part(say.shortened(text, 1), 2))
    bare = say.when("signed", loss, inside, text)
    for part in filter(None, column.unit.split(AMOUNT)):
        forms = [part, part[:-1]] if is_plural(part) else [part]
        bare = say.stripped(say.replaced("moved", bare, [(f"-{part}", f"{part}-")]), forms, forms)
    if column.unit:
        nought = say.all(say.call("same", bare, say.literal("-")), say.no(loss))
        bare = say.when("bare", nought, say.literal("0"), bare)
    return bare
