"""The one error for bad input."""


class InputError(ValueError):
    """The data, the question or an option cannot be used. The message says what to do about it.

    `option` is the argument that the message names as the fault or the remedy, if any.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option
