#!/usr/bin/env python3
"""profile_checks.py CHECK DIRECTORY: judges the files that a job of scenarios/profiled.cpp has left there.

The planted sleeps are far longer than the calls, and each bound leaves half of a sleep to a busy machine.
"""
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

directory = Path(sys.argv[2])


def load(name: str) -> Any:
    return json.loads((directory / name).read_text(encoding="utf-8"))


def rows(collective: str, max_bytes: int | None, form: str = "blocking") -> list[Any]:
    return [row for comm in load("report.json")["communicators"] for row in comm["rows"]
            if (row["collective"], row["max_bytes"], row["form"]) == (collective, max_bytes, form)]


def row_of(*key: Any) -> Any:
    [row] = rows(*key)
    assert row["least_seconds"] <= row["mean_seconds"] <= row["greatest_seconds"], row
    assert abs(row["waiting_seconds"] + row["transfer_seconds"] - row["mean_seconds"]) < 1e-4, row
    return row


def late_rank() -> None:
    report, row = load("report.json"), row_of("allreduce", 512)
    ranks = report["ranks"]
    assert (report["format"], report["version"], report["program"]) == ("gpu_tuned report", 1, "run_scenarios")
    assert report["timeout"] is None and report["missing_ranks"] == []
    assert sorted(rank for host in report["hosts"] for rank in host["ranks"]) == list(range(ranks))
    assert (row["calls"], row["bytes"], row["ranks"], row["min_bytes"]) == (2, 800, ranks, 257), row
    assert row["least_seconds"] < 0.5 < row["greatest_seconds"], row
    assert row["waiting_seconds"] > 0.5 * (ranks - 1) / ranks > row["transfer_seconds"], row
    assert row["late_rank"] == report["late_ranks"][0]["rank"] == ranks - 1, report
    assert ("network" in row["paths"]) == (len(report["hosts"]) > 1), row


def late_in_turn() -> None:
    row = row_of("allreduce", 1024)
    assert row["waiting_seconds"] > 0.3 > row["transfer_seconds"], row
    assert all(late["seconds"] > 0.3 for late in load("report.json")["late_ranks"])
    assert len(load("report.json")["late_ranks"]) == 3


def rooted() -> None:
    bcast, gatherv = row_of("bcast", 512), row_of("gatherv", None)
    assert bcast["late_rank"] == 0 and bcast["waiting_seconds"] > 0.2 / 3, bcast
    assert gatherv["late_rank"] == 2 and gatherv["waiting_seconds"] > 0.2 / 3, gatherv


def requests() -> None:
    waited = float(re.findall(r"^rank 0 waited (\S+) s", (directory / "output").read_text(), re.M)[0])
    both = rows("allreduce", 4096, "non-blocking")
    assert len(both) == 2 and all(row["late_rank"] == 1 for row in both), both
    charged = sum(row["greatest_seconds"] for row in both)
    assert 0.7 * waited < charged < waited + 0.2, (charged, waited)
    events = [event for event in load("trace.json")["traceEvents"]
              if event["pid"] == 0 and event.get("args", {}).get("bytes") == 4000]
    assert [event["ph"] for event in events] == ["b", "b"], events
    for begin in events:
        [end] = [event for event in load("trace.json")["traceEvents"]
                 if (event["pid"], event["ph"], event.get("id2")) == (0, "e", begin["id2"])]
        assert end["ts"] - begin["ts"] > 1e6 > begin["args"]["held_us"], (begin, end)


def other_communicators() -> None:
    [comm] = [comm for comm in load("report.json")["communicators"] if comm["ranks"] == [1, 2]]
    assert (comm["names"], comm["size"], comm["nodes"]) == (["again", 'the "others"'], 2, 1), comm
    calls, sizes, wanted_calls, wanted_sizes = (Counter[int]() for _ in range(4))
    for row in comm["rows"]:
        if (row["collective"], row["form"]) == ("allreduce", "blocking"):
            calls[row["max_bytes"]] += row["calls"]
            sizes[row["max_bytes"]] += row["bytes"]
    for size in range(4, 260, 4):
        wanted_calls[1 << (size - 1).bit_length()] += 3
        wanted_sizes[1 << (size - 1).bit_length()] += 3 * size
    assert (calls, sizes) == (wanted_calls, wanted_sizes), (calls, sizes)


def paths() -> None:
    found = [[path for row in rows("allreduce", size) if row["memory"] == "device" for path in row["paths"]]
             for size in (512, 1 << 16, 4 << 20)]
    assert ["+".join(names) for names in found] == sys.argv[3:], found


def trace() -> None:
    file = load("trace.json")
    assert file["otherData"] == {"format": "gpu_tuned trace", "version": 1}
    names = {event["pid"]: event["args"]["name"] for event in file["traceEvents"] if event["name"] == "process_name"}
    ranks = load("report.json")["ranks"]
    assert all(names[rank].startswith(f"rank {rank} on ") for rank in range(ranks)) and len(names) == ranks, names
    last = {event["pid"]: event for event in file["traceEvents"] if event.get("args", {}).get("bytes") == 400}
    late = last.pop(ranks - 1)
    assert len(last) == ranks - 1
    for event in last.values():
        assert event["ph"] == "X" and event["ts"] + 5e5 < late["ts"] < event["ts"] + event["dur"] + 1e3, (event, late)
    assert last[ranks - 2]["args"]["late_rank"] == ranks - 1


def long_run() -> None:
    assert row_of("allreduce", 8)["calls"] == 70000
    events = [event for event in load("trace.json")["traceEvents"] if event["pid"] == 1]
    calls = [event for event in events if event["ph"] in "Xb"]
    assert len(calls) == 65536 and 1200 in [event["args"]["bytes"] for event in calls[-10:]]
    assert int(re.findall(r"after (\d+) earlier calls", events[0]["args"]["name"])[0]) > 70000 - 65536


def threads() -> None:
    assert row_of("allreduce", 2048)["calls"] == row_of("barrier", 0, "non-blocking")["calls"] == 1000


def timeout() -> None:
    report, row = load("report.json"), row_of("allreduce", 512)
    assert re.match(r"rank \d has waited 1 s in allreduce", report["timeout"]), report
    assert report["missing_ranks"] == [0] and (row["ranks"], row["calls"]) == (report["ranks"] - 1, 1), report
    assert {event["pid"] for event in load("trace.json")["traceEvents"]} == set(range(1, report["ranks"]))


globals()[sys.argv[1]]()
