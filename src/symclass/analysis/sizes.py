"""One measure of size for every method's formula: the symbols that a reader has to take in."""

import re

_SYMBOL = re.compile(
    r"""`(?:\\.|[^`])*`|"(?:\\.|[^"])*"|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|\w+|\*\*|[<>=]=|[-+*/^<>=]"""
)
_HEADING = re.compile(r"^(?:score(?:\[.*?\])?|t+\d+) = |(?:by |^Add up ).*:$", re.MULTILINE)
_AFTER_THE_SCORES = re.compile(
    r"^(?:Predict |A class's log odds|Total |The columns are)", re.MULTILINE
)
_WORDS = {"if", "otherwise", "is", "true"}


def printed_size(text: str) -> int:
    """The numbers, names, functions and operators of a formula's text, up to its decision rule.

    Brackets do not count, and a part that has a name counts once, and its name at each use.
    """
    scores = _HEADING.sub(" ", _AFTER_THE_SCORES.split(text, maxsplit=1)[0])
    return sum(symbol not in _WORDS for symbol in _SYMBOL.findall(scores))
