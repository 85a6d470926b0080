"""Times the same lateral-join jobs in udtf and in its peers, and stops if any answer differs.

udtf is timed as a whole process, the Python peers inside a warm one, and Flink as a whole process
less the same job on one row. Only ratios within one run mean anything.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

import probes
from data import Data
from engines import Answer, Engines, Rows
from jobs import MAIN, WIDE

GROUPS = {"main": list(MAIN), "wide": list(WIDE), "probes": ["interfaces", "cores", "memory", "start_up", "socket"]}


def timed(run: Callable[[], Answer]) -> tuple[float, Rows]:
    start = time.perf_counter()
    answer = run()
    return time.perf_counter() - start, answer() if callable(answer) else answer


def measure(contenders: dict[str, Callable[[], Answer]], runs: int) -> dict[str, float]:
    """Median seconds of each. They take turns, so that drift hits all alike."""
    judge = next(iter(contenders))
    _, expected = timed(contenders[judge])
    samples = {name: [] for name in contenders}
    for _ in range(runs):
        for name, run in contenders.items():
            seconds, rows = timed(run)
            if rows != expected:
                sys.exit(f"{name} answered {rows}, {judge} {expected}")
            samples[name].append(seconds)
    return {name: statistics.median(times) for name, times in samples.items()}


def show(name: str, seconds: dict[str, float], *notes: str) -> None:
    print(f"{name:<17}", *(f"{engine} {s:.3f}s" for engine, s in seconds.items()), *notes, sep="  ", flush=True)


def compare(name: str, engines: Engines, args: argparse.Namespace) -> dict[str, float]:
    peers = engines.peers()
    flink = {"flink": engines.flink} if args.flink and name == "split_csv" else {}
    seconds = measure(peers | flink | {"udtf": engines.udtf}, args.runs)
    notes = [f"vs_best {min(seconds[peer] for peer in peers) / seconds['udtf']:.2f}x"]
    if flink:
        seconds["flink"] -= measure({"flink": lambda: engines.flink(engines.data.file("one.csv"))}, 1)["flink"]
        notes.append(f"vs_flink {seconds['flink'] / seconds['udtf']:.1f}x")
    show(name, seconds, *notes)
    return {engine: seconds[engine] for engine in [*peers, "udtf"]}


def probe(name: str, data: Data, args: argparse.Namespace) -> None:
    main_jobs = {job: Engines(MAIN[job], data, args.build) for job in MAIN}
    if name == "interfaces":
        split = main_jobs["split"]
        show("split", measure({"sql": split.udtf, "table_api": split.table_api, "plug_in": split.plug_in}, args.runs))
    elif name == "cores":
        for job, engines in main_jobs.items():
            seconds = measure({"all_cores": engines.udtf, "one_core": engines.one_core}, args.runs)
            show(job, seconds, f"{seconds['one_core'] / seconds['all_cores']:.2f}x")
    elif name == "memory":
        for job, engines in main_jobs.items():
            show(job, {}, probes.memory(engines))
    elif name == "start_up":
        print(probes.start_up(args.build / "udtf-examples"))
    else:
        print(probes.sockets(args.build / "udtf-examples", data))


def chart(results: dict[str, dict[str, float]], file: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "udtf"})
    colours = {"udtf": "#c2410c", "polars": "#475569", "duckdb": "#94a3b8", "datafusion": "#cbd5e1"}
    figure, axes = pyplot.subplots(figsize=(8, 3.2), layout="constrained")
    for offset, (engine, colour) in enumerate(colours.items()):
        bars = [(n + 0.2 * offset - 0.3, seconds[engine]) for n, seconds in enumerate(results.values()) if engine in seconds]
        axes.bar(*zip(*bars), width=0.19, color=colour, label=engine)
    axes.set_xticks(range(len(results)), results)
    axes.set_ylabel("seconds (less is better)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(file, metadata={"Date": None})


def main() -> None:
    everything = [name for names in GROUPS.values() for name in names]
    parser = argparse.ArgumentParser("benches/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", default=["main"], help=", ".join([*GROUPS, *everything]))
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--flink", action="store_true", help="also time Flink, on split_csv; needs a JDK 17")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the main jobs")
    parser.add_argument("--data", type=Path, metavar="DIR", help="keep the input files here, for runs of one shape")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--words", type=int, default=15, help="most words in a row")
    parser.add_argument("--word-length", type=int, default=16, help="most letters in a word")
    parser.add_argument("--alphabet", default="abcdefghijklmnopqrstuvwxyz")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    names = [name for given in args.names for name in GROUPS.get(given, [given])]
    if unknown := set(names) - set(everything):
        parser.error(f"unknown: {', '.join(unknown)}")

    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        data = Data((args.data or Path(scratch)).resolve(), args)
        data.folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            if job := (MAIN | WIDE).get(name):
                results[name] = compare(name, Engines(job, data, args.build), args)
            else:
                probe(name, data, args)
    if MAIN.keys() <= results.keys():
        ratios = [min(s for engine, s in results[job].items() if engine != "udtf") / results[job]["udtf"] for job in MAIN]
        print(f"main jobs: geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")
        if args.chart:
            chart({job: results[job] for job in MAIN}, args.chart)


if __name__ == "__main__":
    main()
