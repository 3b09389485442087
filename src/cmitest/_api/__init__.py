"""The calls that users make. Adapters and the command get the means to read data from here."""

from cmitest._data.fields import Field, looks_numeric, read_field
from cmitest._data.table import Question, Table, column_numbers, fields_of_arrays

__all__ = ["Field", "Question", "Table", "column_numbers", "fields_of_arrays", "looks_numeric", "read_field"]
