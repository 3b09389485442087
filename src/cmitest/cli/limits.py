"""How much of a file the command will hold. Unused columns count only in a format that is read whole."""

from pathlib import Path

from cmitest._core import InputError

MAX_ROWS = 5_000_000  # as for a test
MAX_CELLS = 100_000_000
MAX_TEXT = 1 << 30  # bytes
MAX_WHOLE = 1 << 30  # bytes


def check_size(rows: int, columns: int, text: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The table has more than the limit of {MAX_ROWS:,} rows. Save a random sample of them.")
    if rows * columns > MAX_CELLS or text > MAX_TEXT:
        raise InputError(
            f"The {columns} used columns hold more than the limit of {MAX_CELLS:,} cells or {MAX_TEXT >> 30} GB of "
            "text. Name fewer columns, or save a random sample of the rows."
        )


def check_file(path: Path) -> None:
    if path.stat().st_size > MAX_WHOLE:
        raise InputError(
            f"{path} is over the limit of {MAX_WHOLE >> 30} GB for a format that is read whole. Save it as Parquet."
        )
