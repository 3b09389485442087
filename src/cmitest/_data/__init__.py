"""From a table to checked, transformed columns. The only layer below the API that knows pandas."""
