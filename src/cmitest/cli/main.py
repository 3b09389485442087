"""Running the command."""

import io
import sys

from cmitest._core import InputError
from cmitest.cli.arguments import in_flags, parse
from cmitest.cli.questions import ask_blanket, ask_dag, ask_one, ask_pairs


def main(argv: list[str] | None = None) -> int:
    args = parse(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # so that no name can make a result unprintable
        sys.stdout.reconfigure(encoding="utf-8" if args.csv else None, errors="backslashreplace")
    try:
        if args.pairs is not None:
            ask_pairs(args)
        elif args.dag is not None:
            ask_dag(args)
        elif args.blanket is not None:
            ask_blanket(args)
        else:
            ask_one(args)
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
    print(f"cmitest: {message}", file=sys.stderr)
    return 2
