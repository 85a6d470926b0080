"""Runs one job on one engine. Each gives the answer's rows as text, or a function that reads back what it wrote."""

import csv
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import datafusion
import duckdb
import polars as pl
import pyarrow as pa

from data import Data
from jobs import Job

FLINK = Path(__file__).resolve().parents[2] / "tests" / "flink" / "flink-sql"
Rows = list[list[str]]
Answer = Rows | Callable[[], Rows]


def as_text(rows) -> Rows:
    return [[str(value) for value in row] for row in rows]


def stdout_lines(*command: object) -> list[str]:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


@dataclass
class Engines:
    job: Job
    data: Data
    build: Path

    @property
    def path(self) -> Path | None:
        return self.job.file and self.data.file(self.job.file)

    @property
    def written_format(self) -> str:
        """What the peers write. CSV stands in for the two formats that only udtf has."""
        format = self.job.sink.removeprefix("stdout:")
        return format if format in ("json", "parquet") else "csv"

    def output(self) -> Path:
        folder = self.data.folder / "output"
        folder.mkdir()
        return folder

    def count_written(self) -> Rows:
        """Reads back and removes the output, outside the timing."""
        folder = self.data.folder / "output"
        files = [file for file in folder.rglob("*") if file.is_file() and file.stat().st_size]
        if self.written_format == "parquet":
            rows = pl.scan_parquet(files).select(pl.len()).collect().item()
        else:
            # Every row, and no header or rule, has a digit.
            rows = sum(int(stdout_lines("grep", "-c", "[0-9]", file)[0]) for file in files)
        shutil.rmtree(folder)
        return [[str(rows)]]

    def script(self, settings: str = "SET 'execution.runtime-mode' = 'batch';", path: Path | None = None) -> Path:
        path, job = path or self.path, self.job
        options = job.options or "'connector' = 'filesystem', 'path' = '{path}', 'format' = '" + path.suffix[1:] + "'"
        text = f"{settings}\nCREATE TABLE t ({job.columns}) WITH ({options.format(path=path, rows=self.data.shape.rows)});\n"
        if job.sink and not job.sink.startswith("stdout:"):
            text += f"CREATE TABLE o WITH ('connector' = 'filesystem', 'path' = '{self.output()}', 'format' = '{job.sink}') AS "
        file = self.data.folder / "job.sql"
        file.write_text(text + job.udtf + ";\n")
        return file

    def udtf(self, *prefix: object, binary: str = "udtf-examples", arguments: tuple = ()) -> Answer:
        command = [*prefix, self.build / binary, "run", *arguments, self.script(), "--format"]
        if not self.job.sink:
            return list(csv.reader(stdout_lines(*command, "csv")))[1:]
        if self.job.sink.startswith("stdout:"):
            with open(self.output() / "stdout", "wb") as file:
                subprocess.run([*command, self.job.sink.removeprefix("stdout:")], check=True, stdout=file)
        else:
            subprocess.run([*command, "csv"], check=True)
        return self.count_written

    def plug_in(self) -> Answer:
        library = next(self.build.glob("examples/libplugin.[sd][oy]*"))
        return self.udtf(binary="udtf", arguments=("--load", library))

    def table_api(self) -> Answer:
        rows = [line for line in stdout_lines(self.build / "examples" / "word_stats", self.path) if line.startswith("|")]
        return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows[1:]]

    def one_core(self) -> Answer:
        return self.udtf("taskset", "--cpu-list", min(os.sched_getaffinity(0)))

    def flink(self, path: Path | None = None) -> Answer:
        os.environ.setdefault("FLINK_JVM_OPTIONS", "-XX:+UseParallelGC -Xmx4g")
        settings = "SET 'execution.runtime-mode' = 'batch'; SET 'parallelism.default' = '2'; SET 'pipeline.object-reuse' = 'true';"
        return [line.split("+I[")[1][:-1].split(", ") for line in stdout_lines(FLINK, self.script(settings, path))]

    def duckdb(self) -> Answer:
        query = self.job.builtin.replace("{rows}", str(self.data.shape.rows))
        if self.path:
            options = ", header = false, auto_detect = false, columns = {id: 'BIGINT', line: 'TEXT'}"
            scan = f"read_csv('{self.path}'{options})" if self.path.suffix == ".csv" else f"'{self.path}'"
            query = f"WITH t AS (FROM {scan}) {query}"
        if not self.job.sink:
            return as_text(duckdb.connect().sql(query).fetchall())
        connection = duckdb.connect(config={"preserve_insertion_order": False})
        connection.sql(f"COPY ({query}) TO '{self.output() / 'rows'}' (FORMAT {self.written_format})")
        return self.count_written

    def datafusion(self) -> Answer:
        query = self.job.datafusion or self.job.builtin
        dialect = "databricks" if "->" in query else "generic"
        context = datafusion.SessionContext(datafusion.SessionConfig().set("datafusion.sql_parser.dialect", dialect))
        schema = pa.schema({"id": pa.int64(), "line": pa.string()})
        if self.path.suffix == ".csv":
            context.register_csv("t", self.path, schema, has_header=False)
        elif self.path.suffix == ".json":
            context.register_json("t", self.path, schema)
        else:
            context.register_parquet("t", self.path)
        if not self.job.sink:
            return as_text(row.values() for row in context.sql(query).to_pylist())
        compression = " OPTIONS ('format.compression' 'snappy')" if self.written_format == "parquet" else ""
        context.sql(f"COPY ({query}) TO '{self.output()}/' STORED AS {self.written_format}{compression}").collect()
        return self.count_written

    def polars(self) -> Answer:
        if self.path.suffix == ".csv":
            table = pl.scan_csv(self.path, has_header=False, schema={"id": pl.Int64, "line": pl.String})
        else:
            table = pl.scan_ndjson(self.path) if self.path.suffix == ".json" else pl.scan_parquet(self.path)
        query = self.job.polars(table)
        if not self.job.sink:
            return as_text(query.collect(engine="streaming").rows())
        file = self.output() / "rows"
        if self.written_format == "parquet":
            query.sink_parquet(file, compression="snappy", maintain_order=False)
        else:
            (query.sink_csv if self.written_format == "csv" else query.sink_ndjson)(file, maintain_order=False)
        return self.count_written

    def peers(self) -> dict[str, Callable[[], Answer]]:
        can = {"duckdb": True, "polars": self.job.polars is not None, "datafusion": self.job.datafusion is not None}
        return {name: getattr(self, name) for name in can if can[name]}
