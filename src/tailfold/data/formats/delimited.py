"""CSV and TSV, and telling them from plain lines of text."""

import csv
from collections.abc import Iterator, Sequence

from tailfold.data.formats.header import Expected, Row
from tailfold.data.limits import LINE_CHARACTERS
from tailfold.data.records import fault

_DELIMITERS = "\t,;|"
csv.field_size_limit(LINE_CHARACTERS)


def find_delimiter(head: Sequence[str], expected: Expected, suffix: str) -> str:
    def fit(delimiter: str) -> tuple[int, ...]:
        rows = _split(head, delimiter) or [[]]
        named = max((expected.matches(row), len(row) > 1, -at, len(row)) for at, row in enumerate(rows))
        if named[0]:
            return named
        return 0, sum(len(row) == len(expected.columns) for row in rows) if expected.columns else len(rows[0])

    # The training file's delimiter, and then the suffix, break a tie.
    first = expected.delimiter.removeprefix("auto") + ("\t" if suffix in (".tsv", ".txt") else ",")
    return max(dict.fromkeys(first + _DELIMITERS), key=fit)


def has_header(head: Sequence[str], delimiter: str, expected: Expected) -> bool:
    return any(map(expected.matches, _split(head, delimiter)))


def is_table(head: Sequence[str], delimiter: str, expected: Expected) -> bool:
    """Prose has commas too, but it puts a space after them."""
    rows = _split(head, delimiter, skip_spaces=False)
    prose = [delimiter != "\t" and any(cell.startswith(" ") for cell in row[1:]) for row in rows]
    if not rows or expected.matches(_split(head, delimiter)[0]) > prose[0]:
        return True
    fits = all(len(row) == len(expected.columns) for row in rows)
    return fits and not all(prose) and expected.delimiter in ("auto", delimiter)


def _split(head: Sequence[str], delimiter: str, skip_spaces: bool = True) -> list[list[str]]:
    starts = (line[:500_000] for line in head)  # together they stay under the limit on a cell
    return [row for row in csv.reader(starts, delimiter=delimiter, skipinitialspace=skip_spaces) if row]


def delimited_rows(lines: Iterator[str], delimiter: str, source: str) -> Iterator[Row]:
    """Many TSV files quote nothing, so there a quote that does not enclose one cell is text."""
    taken: list[str] = []  # the lines of the row being read
    returned: list[str] = []  # lines to read again, last first

    def take() -> str:
        taken.append(returned.pop() if returned else next(lines, ""))
        return taken[-1]

    row, width = 1, 0
    while True:
        try:
            for cells in csv.reader(iter(take, ""), delimiter=delimiter, strict=True, skipinitialspace=True):
                if delimiter == "\t" and (len(taken) > 1 or len(cells) < width) and _are_rows(taken, width):
                    break
                yield row, cells
                row, width = row + len(taken), len(cells) or width
                taken.clear()
            else:
                return
        except csv.Error as error:
            if delimiter != "\t":
                fix = 'Put a cell that holds quotes inside quotes, and double them: "".'
                raise fault(source, row, f"the quoting is broken ({error}). {fix}") from None
        yield row, taken[0].removesuffix("\n").split("\t")
        row += 1
        returned += filter(None, taken[:0:-1])
        taken.clear()


def _are_rows(lines: Sequence[str], width: int) -> bool:
    """Whether each line has all the columns, which the lines of one quoted cell do not."""
    return width > 1 and {line.count("\t") + 1 for line in lines if line != "\n"} == {width}
