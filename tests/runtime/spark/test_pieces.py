import gzip
import pickle

import polars as pl
import pytest
from prespec.compiler.plan import Column, Source, Type
from prespec.runtime.sources import open_root
from prespec.runtime.sources.reader import Reader

TABLE = pl.DataFrame({"x": [1.5, None, 3.0]})
WRITERS = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(b"x,y\n1.5,a\n,b\n3,c\n")),
    "t.arrow": TABLE.write_ipc,
    "t.xlsx": TABLE.with_columns(y=pl.lit("a")).write_excel,
    "t.dta": lambda path: TABLE.to_pandas().to_stata(path),
    "t/year=2020/0.parquet": TABLE.write_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_piece_of_any_format_can_be_listed_in_one_process_and_typed_in_another(tmp_path, name):
    from prespec.runtime.spark.transport import packed

    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    WRITERS[name](tmp_path / name)
    column, sent = Column(header="x", type=Type.NUMBER), packed({"t": open_root(tmp_path).table("t")})
    lister, typist = (Reader(pickle.loads(sent).get, Source(name="t"), [column], None) for _ in range(2))
    (piece,) = map(packed, lister.reading.batches())
    assert typist.arrays(pickle.loads(piece))[column].to_pylist() == [1.5, None, 3.0]
