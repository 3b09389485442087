"""Running the command."""

import io
import sys

from cmitest._core import InputError
from cmitest.cli.arguments import parse
from cmitest.cli.messages import in_flags, note, row_order_noted
from cmitest.cli.questions import ask_blanket, ask_dag, ask_learn, ask_one, ask_pairs


def main(argv: list[str] | None = None) -> int:
    args = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that no name can make a result unprintable
        sys.stdout.reconfigure(
            encoding="utf-8" if args.csv or args.learn is not None else None, errors="backslashreplace"
        )
    try:
        with row_order_noted():
            asked = {"pairs": ask_pairs, "dag": ask_dag, "blanket": ask_blanket, "learn": ask_learn}
            next((ask for flag, ask in asked.items() if getattr(args, flag) is not None), ask_one)(args)
    except InputError as error:
        return _fail(in_flags(error))
    except (ValueError, ImportError) as error:  # as when pandas refuses a separator, or Matplotlib a file type
        return _fail(" ".join(str(error).split()))
    except BrokenPipeError:
        return 1
    except OSError as error:
        return _fail(f"Cannot open {error.filename}: {error.strerror}.")
    except MemoryError:
        return _fail("There is not enough memory. Use fewer columns, or a random sample of the rows.")
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str) -> int:
    note(message)
    return 2
