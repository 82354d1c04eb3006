"""Short ways to declare columns and read a table whole."""

from prespec.compiler.plan import Column, Source, Type
from prespec.runtime.sources import open_root

ID = Column(header="id", type=Type.TEXT, verbatim=True)


def column(type, header="x", **options):
    return Column(header=header, type=Type(type), **options)


def read(data, *columns, name="t", id=None, joins=()):
    """Lists by header."""
    table = {wanted.header: [] for wanted in (*columns, id) if wanted}
    for piece in open_root(data).pieces(Source(name=name, joins=joins), columns, id):
        for wanted, array in piece().items():
            table[wanted.header] += array.to_pylist()
    return table


def saved(folder, content, name="t.csv"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
