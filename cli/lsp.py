"""`prespec lsp`."""


def lsp() -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    from .editor.server import server

    server.start_io()
