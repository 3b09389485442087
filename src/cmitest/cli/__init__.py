"""The `cmitest` command."""
