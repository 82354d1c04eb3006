"""`prespec lsp`."""

from .starting import start_work


def lsp() -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    from .editor.server import server

    start_work()
    server.start_io()
