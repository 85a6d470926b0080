"""Each job in Flink SQL with a table function, and in each peer's own built-in functions."""

from dataclasses import dataclass, replace
from typing import Callable

import polars as pl

LINES = "id BIGINT, line STRING"
ARRAYS = "id BIGINT, params ARRAY<STRING>"
WORDS = "(SELECT *, unnest(string_to_array(line, ',')) AS word FROM t)"


@dataclass
class Job:
    file: str | None
    columns: str
    udtf: str  # over the table `t`
    builtin: str  # for DuckDB, and for DataFusion unless it has its own
    polars: Callable[[pl.LazyFrame], pl.LazyFrame] | None
    datafusion: str | None = ""  # None: it has no way to say the job
    options: str | None = None  # of `t`, where that is not a plain file
    sink: str | None = None  # the rows are written: to files of this format, or to stdout in `stdout:FORMAT`


def words(t: pl.LazyFrame, *kept: str) -> pl.LazyFrame:
    return t.select("id", *kept, word=pl.col("line").str.split(",")).explode("word")


def length() -> pl.Expr:
    return pl.col("word").str.len_chars()


SPLIT = Job(
    "lines.parquet",
    LINES,
    "SELECT COUNT(*), SUM(id), SUM(length), MAX(word) FROM t, LATERAL TABLE(SplitFunction(line))",
    "SELECT count(*), sum(id), sum(length(word)), max(word) "
    "FROM (SELECT id, unnest(string_to_array(line, ',')) AS word FROM t)",
    lambda t: words(t).select(pl.len(), pl.sum("id"), n=length().sum(), last=pl.max("word")),
)

LETTERS = (
    "SELECT count(*), count(f0), sum(id) FROM ("
    " SELECT id, unnest(CASE WHEN array_length(kept) > 0 THEN kept ELSE [NULL] END) AS f0 FROM ("
    "  SELECT id, array_filter(params, {} (p) = 1 AND p >= 'a' AND p <= 'z') AS kept FROM t))"
)

MAIN = {
    "split": SPLIT,
    "split_csv": replace(SPLIT, file="lines.csv"),
    "left_array": Job(
        "arrays.parquet",
        ARRAYS,
        "SELECT COUNT(*), COUNT(f0), SUM(id) FROM t LEFT JOIN LATERAL TABLE(MyColumnToRowFunc(params)) ON TRUE",
        LETTERS.format("lambda p: strlen"),
        lambda t: t.select(
            "id",
            f0=pl.col("params").list.filter(
                (pl.element().str.len_bytes() == 1) & (pl.element() >= "a") & (pl.element() <= "z")
            ),
        )
        .explode("f0", empty_as_null=True)
        .select(pl.len(), pl.count("f0"), pl.sum("id")),
        datafusion=LETTERS.format("p -> octet_length"),
    ),
    "pair": Job(
        "names.parquet",
        "id BIGINT, name STRING",
        "SELECT COUNT(*), MAX(product), MAX(num) FROM t, LATERAL TABLE(SplitRowUdtf(name))",
        "SELECT count(*), max(split_part(name, '-', 1)), max(split_part(name, '-', 2)) FROM t",
        lambda t: t.select(pl.col("name").str.split_exact("-", 1).struct.unnest()).select(
            pl.len(), pl.max("field_0"), pl.max("field_1")
        ),
    ),
    "series": Job(
        "counts.parquet",
        "id BIGINT, k INT",
        "SELECT COUNT(*), SUM(id), SUM(CAST(n AS BIGINT)) FROM t, LATERAL TABLE(Series(k))",
        "SELECT count(*), sum(id), sum(n) FROM (SELECT id, unnest(generate_series(1, k)) AS n FROM t)",
        lambda t: t.select("id", n=pl.int_ranges(1, pl.col("k") + 1, dtype=pl.Int32))
        .explode("n")
        .select(pl.len(), pl.sum("id"), pl.col("n").cast(pl.Int64).sum()),
    ),
    "word_count": Job(
        "lines.parquet",
        LINES,
        "SELECT word, COUNT(*) AS n FROM t, LATERAL TABLE(SplitFunction(line)) "
        "GROUP BY word ORDER BY n DESC, word LIMIT 5",
        "SELECT word, count(*) AS n FROM (SELECT unnest(string_to_array(line, ',')) AS word FROM t) "
        "GROUP BY word ORDER BY n DESC, word LIMIT 5",
        lambda t: words(t).group_by("word").len().sort(["len", "word"], descending=[True, False]).head(5),
    ),
}

NUMBERS, TEXTS = [f"n{n}" for n in range(8)], [f"s{n}" for n in range(8)]
WIDE_TOTALS = ", ".join([f"SUM({n})" for n in NUMBERS] + [f"MAX({s})" for s in TEXTS])

WRITE = Job(
    "few.parquet",
    LINES,
    "SELECT id, word, length FROM t, LATERAL TABLE(SplitFunction(line))",
    f"SELECT id, word, CAST(length(word) AS INT) AS length FROM {WORDS}",
    lambda t: words(t).with_columns(length=length()),
)

WIDE = {
    "plain_split": replace(SPLIT, udtf=SPLIT.udtf.replace("SplitFunction", "PlainSplit")),
    "wide_left": Job(
        "wide.parquet",
        ", ".join([LINES] + [f"{n} BIGINT" for n in NUMBERS] + [f"{s} STRING" for s in TEXTS]),
        f"SELECT MAX(word), {WIDE_TOTALS} FROM t, LATERAL TABLE(SplitFunction(line))",
        f"SELECT max(word), {WIDE_TOTALS} FROM {WORDS}",
        lambda t: words(t, *NUMBERS, *TEXTS).select(pl.max("word"), pl.sum(*NUMBERS), pl.max(*TEXTS)),
    ),
    "megabyte_strings": replace(SPLIT, file="megabytes.parquet"),
    "nested_output": Job(
        "few.parquet",
        LINES,
        "SELECT MAX(f.head.word), SUM(CARDINALITY(words)), SUM(tail[1].length) FROM t, LATERAL TABLE(Nest(line)) f",
        "SELECT max(head.word), sum(len(words)), sum(tail[1].length) FROM ("
        " SELECT words, rows[1] AS head, rows[2:] AS tail FROM ("
        "  SELECT words, list_transform(words, lambda w: {word: w, length: length(w)}) AS rows FROM ("
        "   SELECT string_to_array(line, ',') AS words FROM t)))",
        lambda t: t.select(words=pl.col("line").str.split(","))
        .with_columns(rows=pl.col("words").list.eval(pl.struct(word=pl.element(), length=pl.element().str.len_chars())))
        .select(
            pl.col("rows").list.first().struct["word"].max(),
            pl.col("words").list.len().sum(),
            pl.col("rows").list.slice(1).list.first().struct["length"].sum(),
        ),
        datafusion=None,
    ),
    "decimals_times": Job(
        "orders.parquet",
        "id BIGINT, price DECIMAL(10, 2), placed TIMESTAMP(3), parts INT",
        "SELECT COUNT(*), SUM(amount), CAST(MAX(due) AS DATE) FROM t, LATERAL TABLE(Weekly(price, placed, parts))",
        "SELECT count(*), sum(price), CAST(max(placed + n * INTERVAL 7 DAY) AS DATE) "
        "FROM (SELECT price, placed, unnest(range(parts)) AS n FROM t)",
        lambda t: t.select("price", "placed", n=pl.int_ranges(0, "parts"))
        .explode("n")
        .select(pl.len(), pl.sum("price"), (pl.col("placed") + pl.duration(weeks="n", time_unit="ms")).max().dt.date()),
        datafusion=None,
    ),
    "mostly_null": replace(
        SPLIT,
        file="sparse.parquet",
        polars=lambda t: SPLIT.polars(t.drop_nulls("line")),
    ),
    "on_predicate": Job(
        "lines.parquet",
        LINES,
        "SELECT COUNT(*), COUNT(word), SUM(id) FROM t LEFT JOIN LATERAL TABLE(SplitFunction(line)) ON length > 14",
        "SELECT count(*), count(word), sum(id) FROM ("
        " SELECT id, unnest(CASE WHEN len(kept) > 0 THEN kept ELSE [NULL] END) AS word FROM ("
        "  SELECT id, list_filter(string_to_array(line, ','), lambda w: length(w) > 14) AS kept FROM t))",
        lambda t: t.select("id", word=pl.col("line").str.split(",").list.filter(pl.element().str.len_chars() > 14))
        .explode("word", empty_as_null=True)
        .select(pl.len(), pl.count("word"), pl.sum("id")),
        datafusion=None,
    ),
    "chained": Job(
        "few.parquet",
        LINES,
        "SELECT COUNT(*), SUM(id), MAX(n) FROM t, LATERAL TABLE(SplitFunction(line)), LATERAL TABLE(Series(length))",
        f"SELECT count(*), sum(id), max(n) FROM (SELECT id, unnest(generate_series(1, length(word))) AS n FROM {WORDS})",
        lambda t: words(t)
        .select("id", n=pl.int_ranges(1, length() + 1, dtype=pl.Int32))
        .explode("n")
        .select(pl.len(), pl.sum("id"), pl.max("n")),
    ),
    "unnest": Job(
        "arrays.parquet",
        ARRAYS,
        "SELECT COUNT(*), SUM(id), MAX(word) FROM t, UNNEST(params) AS u(word)",
        "SELECT count(*), sum(id), max(word) FROM (SELECT id, unnest(params) AS word FROM t)",
        lambda t: t.explode("params").select(pl.len(), pl.sum("id"), pl.max("params")),
    ),
    "split_json": replace(SPLIT, file="lines.json"),
    "changelog": Job(
        "changes.json",
        LINES,
        "SELECT id, word FROM t, LATERAL TABLE(SplitFunction(line)) WHERE word = 'no such word'",
        "SELECT * FROM (SELECT r.id, unnest(string_to_array(r.line, ',')) AS word "
        "FROM (SELECT unnest([before, after]) AS r FROM t)) WHERE word = 'no such word'",
        lambda t: words(t.select(r=pl.concat_list("before", "after")).explode("r").unnest("r")).filter(word="no such word"),
        datafusion=None,
        options="'connector' = 'filesystem', 'format' = 'debezium-json', 'path' = '{path}'",
    ),
    "datagen": Job(
        None,
        "id BIGINT, word STRING",
        "SELECT COUNT(*), MAX(CHAR_LENGTH(word)), COUNT(*) FILTER (WHERE id < 0) FROM t",
        "SELECT count(*), max(length(word)), count(*) FILTER (WHERE id < 0) FROM (SELECT (random() * 1000)::BIGINT AS id,"
        " hex((1152921504606846976 * (1 + random()))::BIGINT) AS word FROM range({rows}))",
        None,
        datafusion=None,
        options="'connector' = 'datagen', 'number-of-rows' = '{rows}', 'rows-per-second' = '9000000000000', "
        "'fields.id.min' = '0', 'fields.id.max' = '1000', 'fields.word.length' = '16'",
    ),
    **{f"sink_{format}": replace(WRITE, sink=format) for format in ("csv", "json", "parquet")},
    **{f"stdout_{format}": replace(WRITE, sink=f"stdout:{format}") for format in ("csv", "json", "changelog", "table")},
}
