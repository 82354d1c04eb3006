"""Short ways to declare columns and read a table whole."""

import xlsxwriter
from prespec.compiler.plan import Column, Source, Type
from prespec.runtime.notices import GuardedError
from prespec.runtime.sources import open_root

ID = Column(header="id", type=Type.TEXT, verbatim=True)


def column(type, header="x", **options):
    return Column(header=header, type=Type(type), **options)


def read(data, *columns, name="t", id=None, joins=()):
    """Lists by header."""
    table = {wanted.header: [] for wanted in (*columns, id) if wanted}
    for piece in open_root(data).pieces(Source(name=name, joins=joins), columns, id):
        try:
            arrays = piece()
        except GuardedError as error:  # these tables are public
            raise error.plain from None
        for wanted, array in arrays.items():
            table[wanted.header] += array.to_pylist()
    return table


def saved(folder, content, name="t.csv"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for position, cell in enumerate(row, 1):
                    if cell == "#N/A":
                        sheet.write_formula(number, position, "=NA()", None, cell)
                    else:
                        sheet.write(number, position, cell)
    return path.parent
