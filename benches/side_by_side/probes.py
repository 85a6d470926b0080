"""What no peer's query can stand beside: start-up, peak memory and the socket."""

import socket
import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from data import Data
from engines import Engines

SPLIT_SCRIPT = Path(__file__).resolve().parents[2] / "examples" / "sql" / "split.sql"

# Linux counts the memory of a process before its exec, so the one that is measured is started from a small one.
PEAK = "import os, subprocess, sys; print(os.wait4(subprocess.Popen(sys.argv[1:], stdout=-3).pid, 0)[2].ru_maxrss)"


def start_up(binary: Path) -> str:
    samples = []
    for _ in range(50):
        start = time.perf_counter()
        with subprocess.Popen([binary, "run", "--format", "changelog", SPLIT_SCRIPT], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            samples.append(time.perf_counter() - start)
    return f"start to first row  {statistics.median(samples) * 1e3:.1f} ms"


def memory(engines: Engines) -> str:
    """Peak resident memory on the job's file, and on a folder with ten links to it."""
    tenfold = engines.data.folder / "ten" / engines.path.name
    if not tenfold.exists():
        tenfold.mkdir(parents=True)
        for n in range(10):
            (tenfold / f"{n}{tenfold.suffix}").hardlink_to(engines.path)
    peaks = []
    for path in (engines.path, tenfold):
        command = [sys.executable, "-S", "-c", PEAK, engines.build / "udtf-examples", "run", engines.script(path=path)]
        peaks.append(int(subprocess.check_output(command)) // 1024)
    return f"peak memory {peaks[0]} MB, at ten times the rows {peaks[1]} MB"


@contextmanager
def on_socket(command):
    """Starts `command(port)`, and gives its connection and its stdout."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        with subprocess.Popen(command(server.getsockname()[1]), stdout=subprocess.PIPE) as process:
            with server.accept()[0] as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                try:
                    yield connection, process.stdout
                finally:
                    process.terminate()


def sockets(binary: Path, data: Data) -> str:
    """A line's way through a split and a WHERE, and a file's, each beside `grep` on the same connection."""
    sql = (
        "CREATE TABLE t (line STRING) WITH ('connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '{}', 'format' = 'raw');"
        "SELECT word FROM t, LATERAL TABLE(SplitFunction(line)) WHERE word = 'THE END'"
    )
    commands = {
        "udtf": lambda port: [binary, "run", "--format", "changelog", "-e", sql.format(port)],
        "grep": lambda port: ["bash", "-c", f"exec grep --line-buffered -F 'THE END' </dev/tcp/127.0.0.1/{port}"],
    }
    text, line = data.file("few.csv").read_bytes(), "socket"
    for name, command in commands.items():
        with on_socket(command) as (connection, stdout):

            def round_trip(sent: bytes) -> float:
                start = time.perf_counter()
                sender = threading.Thread(target=connection.sendall, args=[sent])
                sender.start()
                stdout.readline()
                sender.join()
                return time.perf_counter() - start

            delays = []
            for _ in range(200):
                time.sleep(0.005)
                delays.append(round_trip(b"a,bb,THE END\n"))
            seconds = statistics.median(round_trip(text + b"THE END\n") for _ in range(3))
        line += f"  {name} {statistics.median(delays) * 1e3:.2f} ms a line, {len(text) / seconds / 1e6:.0f} MB/s"
    return line
