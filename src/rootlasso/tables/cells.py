"""What the text in a cell means: a number, a word, or nothing."""

import polars as pl

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", ".")
CURRENCY = "[$€£¥₹]"

# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first.
FORMULA_START = r"[=+\-@\t\r]"


def tidy(cells: pl.Series) -> pl.Series:
    """Text without the differences that nobody sees, and null where it marks a missing value."""
    text = cells.str.normalize("NFC").str.replace_all(r"[\s\x00\ufeff]+", " ").str.strip_chars()
    text = text.str.replace(f"^'({FORMULA_START})", "$1")
    return blank_out(text, MISSING)


def blank_out(text: pl.Series, markers: tuple[str, ...]) -> pl.Series:
    marked = text.str.strip_chars().is_in(markers)
    return pl.select(pl.when(marked).then(None).otherwise(text).alias(text.name)).to_series()


def tidy_names(names: list[str]) -> list[str]:
    """Column names compare as cells do, except that `NA` is a name like any other."""
    return [
        tidied or name.strip()
        for name, tidied in zip(names, tidy(pl.Series(names, dtype=pl.String)), strict=True)
    ]


def _number_pattern(decimal: str) -> str:
    point, thousands = (r"\.", "[, '’]") if decimal == "." else (",", "[. '’]")  # noqa: RUF001
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({thousands}[0-9]{{3}})+)"
    return rf"^[+-]?({whole}({point}[0-9]*)?|{point}[0-9]+)([eE][+-]?[0-9]+)?$"


def to_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Tidy text as floats, null where it is no number with this decimal mark."""
    if decimal == "." and (plain := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
        return plain
    signed = (
        text.str.replace(f" ?{CURRENCY} ?", "")
        .str.replace("^\u2212", "-")
        .str.replace(r"^\((.+)\)$", "-$1")
        .str.replace(r"^(.+)-$", "-$1")
    )
    bare = signed.str.replace(" ?%$", "")
    digits = bare.str.replace_all(f"[^0-9eE+\\-{decimal}]", "").str.replace(",", ".", literal=True)
    value = digits.cast(pl.Float64, strict=False)
    scaled = pl.when(signed.str.ends_with("%")).then(value / 100).otherwise(value)
    return pl.select(pl.when(bare.str.contains(_number_pattern(decimal))).then(scaled)).to_series()


def is_number(text: pl.Series) -> pl.Series:
    """Whether each cell is a number under either decimal mark."""
    return to_numbers(text, ".").is_not_null() | to_numbers(text, ",").is_not_null()


def decimal_mark(text: pl.Series, presume_point: bool) -> str | None:
    """The mark that a sample of tidy cells shows, or None if a cell such as 1,234 could go either way."""
    marked = text.filter(text.str.contains("[.,]"))
    by_point, by_comma = to_numbers(marked, ".").is_not_null(), to_numbers(marked, ",").is_not_null()
    points, commas = (by_point & ~by_comma).sum(), (by_comma & ~by_point).sum()
    if points or commas:
        return "." if points >= commas else ","
    doubtful = marked.filter(by_point & by_comma)
    return "." if presume_point and not doubtful.str.contains(",").any() else None


def to_text(values: pl.Series, decimal: str | None = ".") -> pl.Series:
    """Any plain column as text. Whole numbers have no fraction, however they were stored."""
    if not values.dtype.is_float():
        return values.cast(pl.String)
    text = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return text.str.replace(".", ",", literal=True) if decimal == "," else text


def stacked(frame: pl.DataFrame) -> pl.Series:
    """All cells of a frame of text, a column after another. One call then serves thousands of columns."""
    return pl.concat(frame.get_columns(), rechunk=True)


def with_numbers(frame: pl.DataFrame, names: list[str], decimal: str | None) -> pl.DataFrame:
    """The frame with floats in place of each named text column that holds plain numbers and nothing else."""
    if not names or frame.is_empty():
        return frame
    text = stacked(frame[names]).str.strip_chars()
    text = blank_out(text, MISSING)
    foreign = {".": ",", ",": r"\.", None: "[.,]"}[decimal]
    values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    refused = (values.is_null() | text.str.contains(foreign)) & text.is_not_null()
    plain = refused.to_numpy().reshape(len(names), -1).sum(axis=1) == 0
    height = frame.height
    parsed = {name: values.slice(j * height, height).alias(name) for j, name in enumerate(names) if plain[j]}
    return pl.DataFrame([parsed.get(column.name, column) for column in frame])
