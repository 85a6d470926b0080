"""Measures mysql-cdc and jdbc against MySQL's own tools. Run it through benches/mysql/run."""

import argparse
import os
import signal
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass

PORT, PASSWORD, UDTF = (os.environ[name] for name in ("DB_PORT", "DB_PASSWORD", "UDTF_BINARY"))
FLUSH = "'sink.buffer-flush.max-rows' = '200', 'sink.buffer-flush.interval' = '2s'"


@dataclass
class Table:
    """Columns after `id INT`: in MySQL, as declared to udtf, and as computed from the number `n`."""

    name: str
    real: str
    declared: str
    values: str = ""


CODES = Table("codes", "code VARCHAR(20)", "code STRING", "CONCAT('item', n % 5000, '-', n)")
ORDERS = Table(
    "orders",
    "code VARCHAR(20), customer BIGINT, total DECIMAL(12, 2), placed DATETIME, note VARCHAR(100)",
    "code STRING, customer BIGINT, total DECIMAL(12, 2), placed TIMESTAMP(0), note STRING",
    CODES.values + ", n * 7919 % 100003, n / 7, '2024-01-01' + INTERVAL n SECOND, CONCAT('deliver to ', MD5(n))",
)


class Client:
    """One connection, through the `mysql` program."""

    def __init__(self):
        arguments = ["mysql", "--batch", "--skip-column-names", "--unbuffered"]
        self.process = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def value(self, query):
        print(query + ";", file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise SystemExit(f"mysql failed on: {query:.200}")
        return line.rstrip("\n")

    def run(self, statements):
        self.value(statements + "; SELECT 1")


db = Client()


def create(table, database, key="id"):
    db.run(f"DROP TABLE IF EXISTS {database}.{table.name}")
    db.run(f"CREATE TABLE {database}.{table.name} (id INT, {table.real}, PRIMARY KEY ({key}))")


def fill(table, rows):
    create(table, "src")
    for start in range(0, rows, 1000):
        numbers = f"(SELECT n + {start} AS n FROM src.thousand) numbers"
        db.run(f"INSERT INTO src.{table.name} SELECT n, {table.values} FROM {numbers}")


def source(table, options=""):
    return f"""CREATE TABLE src (id INT, {table.declared}, PRIMARY KEY (id) NOT ENFORCED) WITH ({options}
        'connector' = 'mysql-cdc', 'hostname' = '127.0.0.1', 'port' = '{PORT}', 'username' = 'root',
        'password' = '{PASSWORD}', 'database-name' = 'src', 'table-name' = '{table.name}');"""


def sink(table, key="id", flush=FLUSH):
    create(table, "dst", key)
    return f"""CREATE TABLE dst (id INT, {table.declared}, PRIMARY KEY ({key}) NOT ENFORCED) WITH (
        'connector' = 'jdbc', 'url' = 'jdbc:mysql://127.0.0.1:{PORT}/dst', 'table-name' = '{table.name}',
        'username' = 'root', 'password' = '{PASSWORD}', {flush});"""


class Job:
    def __init__(self, script):
        self.state = tempfile.TemporaryDirectory()
        self.log = tempfile.TemporaryFile()
        arguments = [UDTF, "run", "--format", "changelog", "--state-dir", self.state.name, "-e", script]
        self.process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=self.log)

    def await_value(self, query, expected, pause):
        while db.value(query) != str(expected):
            if self.process.poll() is not None:
                self.fail()
            time.sleep(pause)

    def wait(self):
        """Returns the peak memory in MB."""
        _, status, usage = os.wait4(self.process.pid, 0)
        if status != 0:
            self.fail()
        return usage.ru_maxrss * 1024 / 1e6

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.wait()

    def fail(self):
        self.log.seek(0)
        raise SystemExit(self.log.read().decode())


def seconds(command):
    began = time.perf_counter()
    subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True)
    return time.perf_counter() - began


def compare(title, rival, theirs, ours, repeats):
    """Runs the two in turn, and prints their medians."""
    runs = [(theirs(), *ours()) for _ in range(repeats)]
    their_time, our_time = (statistics.median(run[at] for run in runs) for at in (0, 1))
    memory = max(run[2] for run in runs)
    print(f"{title}: udtf {our_time:.2f} s in {memory:.0f} MB, {rival} {their_time:.2f} s, "
          f"{their_time / our_time:.2f}x", flush=True)


def snapshot(title, table, target, query, key, options):
    def dump():
        db.run(f"DROP TABLE IF EXISTS dst.{table.name}")
        return seconds(f"mysqldump --single-transaction src {table.name} | mysql dst")

    def ours():
        script = f"{source(table)} {sink(target, key)} INSERT INTO dst {query}"
        last = f"id = {options.rows - 1}" if key == "id" else f"num = '{options.rows - 1}'"
        began, job = time.perf_counter(), Job(script)
        job.await_value(f"SELECT COUNT(*) FROM dst.{target.name} WHERE {last}", 1, 0.02)
        elapsed, memory = time.perf_counter() - began, job.stop()
        assert db.value(f"SELECT COUNT(*) FROM dst.{target.name}") == str(options.rows)
        return elapsed, memory

    if db.value(f"SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'src' "
                f"AND TABLE_NAME = '{table.name}'") == "0":
        fill(table, options.rows)
    compare(title, "mysqldump | mysql", dump, ours, options.repeats)


PARTS = Table("parts", "code VARCHAR(20), product VARCHAR(20), num VARCHAR(20)", "code STRING, product STRING, num STRING")
SPLIT = "SELECT id, code, product, num FROM src, LATERAL TABLE(SplitRowUdtf(code))"


def copy(options):
    snapshot("snapshot, 2 columns", CODES, CODES, "SELECT * FROM src", "id", options)


def wide(options):
    snapshot("snapshot, 6 columns", ORDERS, ORDERS, "SELECT * FROM src", "id", options)


def split(options):
    snapshot("snapshot, 2 columns split into 4", CODES, PARTS, SPLIT, "id", options)


def state(options):
    snapshot("the same into a sink with a text key, with state", CODES, PARTS, SPLIT, "num", options)


def decode(title, images, write, options):
    mariadb = "MariaDB" in db.value("SELECT VERSION()")
    head = lambda: db.value("SHOW MASTER STATUS" if mariadb else "SHOW BINARY LOG STATUS").split("\t")[0]
    create(ORDERS, "src")
    db.run("FLUSH BINARY LOGS; SET GLOBAL sync_binlog = 0, GLOBAL innodb_flush_log_at_trx_commit = 0")
    file = head()
    write()
    assert head() == file
    db.run("FLUSH BINARY LOGS; SET GLOBAL sync_binlog = DEFAULT, GLOBAL innodb_flush_log_at_trx_commit = DEFAULT")
    start = f"""'scan.startup.mode' = 'specific-offset', 'scan.startup.specific-offset.file' = '{file}',
        'scan.startup.specific-offset.pos' = '4', 'scan.read-changelog-as-append-only.enabled' = 'true',"""

    def ours():
        began = time.perf_counter()
        memory = Job(f"{source(ORDERS, start)} SELECT * FROM src LIMIT {images}").wait()
        return time.perf_counter() - began, memory

    path = db.value("SELECT @@datadir") + file
    compare(title, "mysqlbinlog -v", lambda: seconds(f"mysqlbinlog -v {path} > /dev/null"), ours, options.repeats)
    db.run("DROP TABLE src.orders")


def binlog(options):
    def insert(numbers):
        db.run(f"INSERT INTO src.orders SELECT n, {ORDERS.values} FROM ({numbers}) numbers")

    def in_bulk():
        for start in range(0, options.rows, 1000):
            insert(f"SELECT n + {start} AS n FROM src.thousand")
        db.run("UPDATE src.orders SET total = total + 1")

    def one_by_one():
        for number in range(options.rows // 10):
            insert(f"SELECT {number} AS n")

    decode(f"binlog, {options.rows} inserts and updates", 3 * options.rows, in_bulk, options)
    decode(f"binlog, {options.rows // 10} transactions of one row", options.rows // 10, one_by_one, options)


def delay(options):
    table = Table("live", CODES.real, CODES.declared)
    create(table, "src")
    flush = "'sink.buffer-flush.max-rows' = '1'"
    job = Job(f"{source(table)} {sink(PARTS, flush=flush)} INSERT INTO dst {SPLIT}")
    delays = []
    for number in range(1001):
        db.run(f"INSERT INTO src.live VALUES ({number}, 'item-{number}')")
        committed = time.perf_counter()
        job.await_value(f"SELECT COUNT(*) FROM dst.parts WHERE id = {number}", 1, 0.0001)
        delays.append(1000 * (time.perf_counter() - committed))
        time.sleep(0.005)
    job.stop()
    # The first includes the start of the job.
    percentiles = statistics.quantiles(delays[1:], n=100)
    print(f"delay from commit to sink: median {percentiles[49]:.1f} ms, 99th percentile {percentiles[98]:.1f} ms")


def main():
    parts = {part.__name__: part for part in (copy, wide, split, state, binlog, delay)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(parts)}")
    parser.add_argument("--rows", type=int, default=1_000_000, help="a multiple of 1000")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    db.run("DROP DATABASE IF EXISTS src; DROP DATABASE IF EXISTS dst; CREATE DATABASE src; CREATE DATABASE dst")
    db.run("CREATE TABLE src.thousand (n BIGINT PRIMARY KEY); INSERT INTO src.thousand VALUES "
           + ",".join(f"({n})" for n in range(1000)))
    print("server", db.value("SELECT VERSION()"))
    for name in options.parts or parts:
        parts[name](options)


main()
