"""The input files, each made from the seed when a job first asks for it."""

from argparse import Namespace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

VOCABULARY = 50_000
ROW_GROUP = 122_880


class Data:
    def __init__(self, folder: Path, shape: Namespace):
        self.folder, self.shape = folder, shape

    def file(self, name: str) -> Path:
        """`lines.csv` is the table `lines` below, as CSV."""
        path = self.folder / name
        if not path.exists():
            table = getattr(self, path.stem)()
            if path.suffix == ".parquet":
                pq.write_table(table, path, row_group_size=max(1, min(ROW_GROUP, len(table) // 8)))
            elif path.suffix == ".csv":
                pa.csv.write_csv(table, path, pa.csv.WriteOptions(include_header=False))
            else:
                pl.from_arrow(table).write_ndjson(path)
        return path

    def random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.shape.seed, *purpose.encode()])

    @cached_property
    def vocabulary(self) -> pa.Array:
        rng = self.random("vocabulary")
        lengths = rng.integers(1, self.shape.word_length + 1, VOCABULARY)
        return pa.array(["".join(rng.choice(list(self.shape.alphabet), k)) for k in lengths])

    def words(self, count: int, purpose: str) -> pa.Array:
        return self.vocabulary.take(self.random(purpose).integers(0, VOCABULARY, count))

    def lists(self, lengths: np.ndarray) -> pa.Array:
        offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, self.words(offsets[-1], "lists"))

    def with_ids(self, **columns: pa.Array) -> pa.Table:
        return pa.table({"id": np.arange(len(next(iter(columns.values()))))} | columns)

    def arrays(self, rows: int | None = None) -> pa.Table:
        lengths = self.random("lengths").integers(1, self.shape.words + 1, rows or self.shape.rows)
        return self.with_ids(params=self.lists(lengths))

    def lines(self, rows: int | None = None) -> pa.Table:
        return self.with_ids(line=pc.binary_join(self.arrays(rows)["params"], ","))

    def one(self) -> pa.Table:
        return self.lines(1)

    def few(self) -> pa.Table:
        return self.lines(self.shape.rows // 5)

    def names(self) -> pa.Table:
        ids = pc.cast(pa.array(np.arange(self.shape.rows)), pa.string())
        return self.with_ids(name=pc.binary_join_element_wise(self.words(self.shape.rows, "names"), ids, "-"))

    def counts(self) -> pa.Table:
        return self.with_ids(k=pa.array(self.random("counts").integers(1, 4 * self.shape.words, self.shape.rows), pa.int32()))

    def wide(self) -> pa.Table:
        table = self.few()
        for n in range(8):
            table = table.append_column(f"n{n}", pa.array(self.random(f"n{n}").integers(0, 1000, len(table))))
            table = table.append_column(f"s{n}", self.words(len(table), f"s{n}"))
        return table

    def megabytes(self) -> pa.Table:
        words = 2**20 * 2 // (self.shape.word_length + 3)
        return self.with_ids(line=pc.binary_join(self.lists(np.full(max(1, self.shape.rows // 25_000), words)), ","))

    def sparse(self) -> pa.Table:
        lines = self.lines()["line"]
        return self.with_ids(line=pc.if_else(self.random("sparse").random(len(lines)) < 0.05, lines, None))

    def orders(self) -> pa.Table:
        rng, rows = self.random("orders"), self.shape.rows
        cents = pa.array(rng.integers(1, 100_000, rows)).cast(pa.decimal128(19))
        return self.with_ids(
            price=pc.multiply(cents, pa.scalar("0.01").cast(pa.decimal128(3, 2))).cast(pa.decimal128(10, 2)),
            placed=pa.array(rng.integers(1.6e12, 1.7e12, rows), pa.timestamp("ms")),
            parts=pa.array(rng.integers(1, 13, rows), pa.int32()),
        )

    def changes(self) -> pa.Table:
        """Debezium's updates: each line becomes the one after it."""
        rows = self.few().combine_chunks().to_batches()[0].to_struct_array()
        return pa.table({"before": rows[:-1], "after": rows[1:], "op": pa.repeat("u", len(rows) - 1)})
