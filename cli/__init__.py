"""The `prespec` command."""
