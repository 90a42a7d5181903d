#!/usr/bin/env python3
"""Runs gpu-tuned report as a user does. Start it in the build directory."""

from __future__ import annotations

import gzip
import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

TOOL = Path("tools/gpu-tuned").resolve()
SOURCE = Path(__file__).resolve().parents[2]
SAMPLE = SOURCE / "test/fixtures/reports/late_rank.json"
MIB = 1 << 20
Json = dict[str, Any]


def row(transfer: float, ranks: int = 4, late: int | None = None, by: float = 0, **more: Any) -> Json:
    """Calls in which every rank but one waits `by` seconds."""
    waiting = by * (ranks - 1) / ranks
    return {
        "collective": "allreduce", "form": "blocking", "memory": "device",
        "min_bytes": 2 * MIB + 1, "max_bytes": 4 * MIB,
        "algorithm": "two_shot", "protocol": "simple", "source": "fixed",
        "ranks": ranks, "calls": 100, "bytes": 400 * MIB, "paths": {"gpu_ipc": 100},
        "least_seconds": transfer, "mean_seconds": transfer + waiting, "greatest_seconds": transfer + by,
        "waiting_seconds": waiting, "transfer_seconds": transfer, "late_rank": late, **more,
    }


def communicator(ranks: range, *rows: Json, name: str = "solver", nodes: int = 1) -> Json:
    return {"names": [name], "size": len(ranks), "nodes": nodes, "ranks": list(ranks), "rows": list(rows)}


def job(*rows: Json, ranks: int = 4, nodes: int = 1, late: dict[int, float] | None = None, **more: Any) -> Json:
    each = ranks // nodes
    return {
        "format": "gpu_tuned report", "version": 1, "program": "lmp", "ranks": ranks, "seconds": 10,
        "timeout": None, "missing_ranks": [], "unlisted_calls": 0,
        "hosts": [{"name": f"node{n}", "ranks": list(range(n * each, (n + 1) * each))} for n in range(nodes)],
        "late_ranks": [{"rank": rank, "seconds": seconds} for rank, seconds in (late or {}).items()],
        "communicators": [communicator(range(ranks), *rows, name="MPI_COMM_WORLD", nodes=nodes)], **more,
    }


SHORT = {"min_bytes": 5, "max_bytes": 8}
FALLBACK = {"ipc_fallback": 100}
# Each has 2 s of transfer, with the cause that it must get and what that may save.
TRANSFERS = [
    ("ipc_failure", 2, job(row(2, paths=FALLBACK))),
    ("ipc_failure", 2, job(row(1, paths=FALLBACK), row(1, paths={"staged": 100}, **SHORT))),
    ("ipc_failure", 2, job(row(2, paths=FALLBACK), row(0, memory="host", paths={"shared_memory": 100}))),
    ("mixed_memory", 1.5, job(row(2, 3, paths=FALLBACK), row(0, 1, memory="host", paths={"shared_memory": 100}))),
    ("no_shared_memory", 2, job(row(2, memory="host", paths={"network": 100}))),
    ("no_kernel", 2, job(row(2, paths={"staged": 100}))),
    ("staged_network", 0.5, job(row(2, paths={"gpu_ipc": 100, "staged_network": 100}), nodes=2)),
    ("not_one_kernel", 0.5, job(row(2, paths={"staged": 100}, **SHORT))),
    ("staged_short", 0.5, job(row(2, collective="gather", paths={"staged": 100}, **SHORT))),
    ("overridden", 0.5, job(row(2, source="forced"))),
    ("overridden", 0.5, job(row(2, source="file:/etc/site.csv:7"))),
    ("short_calls", 0.5, job(row(2, calls=9000, paths={"one_kernel": 9000}, **SHORT))),
    ("untuned", 0.5, job(row(2))),
    ("untuned", 0.5, job(row(2, paths={"gpu_ipc": 100, "staged": 100}))),
    ("untuned", 0.5, job(row(2, memory="host", paths={"network": 100}), nodes=4)),
]
LATE_RANK = job(row(2, late=2, by=1), nodes=2, late={2: 3})
LATE_HOST = job(row(0, 16, 5, 4), ranks=16, nodes=4, late={5: 15, 4: 15, 6: 15, 7: 15})
IMBALANCE = job(row(0, late=1, by=4), late={1: 3.3, 0: 3, 2: 3, 3: 2.7})
DEADLOCK = job(row(1), timeout="rank 0 has waited 10 s")
HUNG = job(row(1, 3, 1, 5), ranks=6, late={1: 10}, timeout="rank 0 has waited 10 s", missing_ranks=[3, 4, 5])


def large_job() -> Json:
    """2,000 ranks and 3,000 rows, of which rank 1234's group has the costliest."""
    groups = [
        communicator(range(4 * n, 4 * n + 4), name="row",
                     *(row(n / 1e4 + k / 100, min_bytes=(MIB << k) + 1, max_bytes=2 * MIB << k) for k in range(6)))
        for n in range(500)
    ]
    groups[1234 // 4]["rows"][0] = row(0.5, late=1234, by=3)
    late = {1234: 9} | {rank: 1 / (rank + 100) for rank in range(1000)}
    return job(ranks=2000, nodes=250, late=late, communicators=groups)


class Report(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.folder = Path(directory.name)

    def tool(self, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([TOOL, *arguments], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def save(self, report: Json | bytes) -> str:
        content = report if isinstance(report, bytes) else json.dumps(report, indent=1).encode()
        (self.folder / "job.json").write_bytes(content)
        return "job.json"

    def text(self, report: Json | bytes, *options: str) -> str:
        return self.tool("report", self.save(report), *options).stdout

    def prose(self, report: Json) -> str:
        return " ".join(self.text(report).split())

    def answer(self, report: Json | bytes) -> Any:
        return json.loads(self.text(report, "--json"))

    def savings(self, report: Json) -> list[tuple[str, float | None]]:
        return [(finding["cause"], finding["seconds"]) for finding in self.answer(report)["findings"]]

    def page(self, report: Json) -> ElementTree.Element:
        """The page's body, which is also well-formed XML."""
        self.text(report, "--html", "page.html")
        html = (self.folder / "page.html").read_text()
        return ElementTree.fromstring(html[html.index("<body>") : html.index("</html>")])

    def bars(self, page: ElementTree.Element, title: str) -> list[tuple[str, float, float]]:
        """Each bar's label, and the widths of its two parts."""
        bars = []
        for bar in page.findall(f".//svg[@aria-label='{title}']/g"):
            waiting, transfer = (float(part.attrib["width"]) for part in bar.findall("rect"))
            bars.append((bar.findtext("text", ""), waiting, transfer))
        return bars

    def refusal(self, report: Json | bytes) -> str:
        done = self.tool("report", self.save(report), status=1)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def test_the_manual_shows_the_output_for_the_sample(self) -> None:
        pages = "".join(page.read_text() for page in (SOURCE / "docs").glob("*.md"))
        shown = pages.split("$ gpu-tuned report job.json\n")[1]
        lines = [line.strip() for line in shown.splitlines()[:5]]
        self.assertEqual(self.text(SAMPLE.read_bytes()).splitlines()[:5], lines)

    def test_times_are_those_of_the_average_rank(self) -> None:
        answer = self.answer(SAMPLE.read_bytes())
        self.assertAlmostEqual(answer["waiting_seconds"], 0.75 + 0.005)
        self.assertAlmostEqual(answer["transfer_seconds"], 0.1 + 0.001 + 0.04 * 2 / 4)
        self.assertEqual([entry["collective"] for entry in answer["rows"]], ["allreduce", "alltoallv", "barrier"])
        self.assertRegex(self.text(SAMPLE.read_bytes()),
                         r"850 ms +6.9% +750 ms +100 ms +100  allreduce, 2-4 MiB, device, on MPI_COMM_WORLD\n")

    def test_a_rank_that_is_a_second_late_comes_first(self) -> None:
        self.assertEqual(self.savings(LATE_RANK), [("late_rank", 1), ("untuned", 0.5)])
        self.assertEqual(self.answer(LATE_RANK)["findings"][0]["ranks"], [{"rank": 2, "host": "node1"}])
        self.assertIn("1. Rank 2 on node1 is usually late (may save 1 s)", self.text(LATE_RANK))
        self.assertEqual(self.savings(job(row(0, 2, 1, 1), ranks=2, late={1: 1})), [("late_rank", 1)])

    def test_a_late_rank_costs_as_much_if_only_the_root_waits(self) -> None:
        gather = row(0, 100, 7, collective="gather", waiting_seconds=0.02, mean_seconds=0.02, greatest_seconds=2)
        self.assertEqual(self.savings(job(gather, ranks=100, late={7: 2})), [("late_rank", 2)])

    def test_a_host_is_named_if_all_its_ranks_are_late(self) -> None:
        self.assertEqual(self.savings(LATE_HOST), [("late_host", 4)])
        self.assertIn("The ranks on node1 are usually late", self.text(LATE_HOST))

    def test_no_rank_is_blamed_for_its_even_share(self) -> None:
        self.assertEqual(self.savings(IMBALANCE), [("imbalance", 3)])
        self.assertIn("for 2 of the 4 ranks, and the costliest is rank 1 on node0", self.prose(IMBALANCE))

    def test_waiting_for_a_late_rank_is_not_counted_twice(self) -> None:
        pair = communicator(range(2), row(0, 2, 1, 6))
        whole = communicator(range(4), row(0, late=3, waiting_seconds=0.5, mean_seconds=0.5, greatest_seconds=0.5))
        report = job(communicators=[pair, whole], late={1: 6, 3: 0.8, 0: 0.6, 2: 0.6})
        self.assertEqual(self.savings(report), [("late_rank", 6), ("imbalance", 0.5)])

    def test_each_cause_of_slow_transfer(self) -> None:
        for cause, seconds, report in TRANSFERS:
            with self.subTest(cause):
                self.assertEqual(self.savings(report), [(cause, seconds)])

    def test_findings_are_ordered_by_their_savings(self) -> None:
        for calls, expected in ((75, [("ipc_failure", 3), ("late_rank", 2), ("untuned", 0.25)]),
                                (25, [("late_rank", 2), ("ipc_failure", 1), ("untuned", 0.75)])):
            paths = {"gpu_ipc": 100 - calls, "ipc_fallback": calls}
            self.assertEqual(self.savings(job(row(4, late=0, by=2, paths=paths), late={0: 6})), expected)

    def test_communicators_add_up_only_where_they_share_ranks(self) -> None:
        halves = [communicator(ranks, row(2, 2, paths=FALLBACK)) for ranks in (range(2), range(2, 4))]
        self.assertEqual(self.savings(job(communicators=halves)), [("ipc_failure", 2)])
        whole = communicator(range(4), row(1, paths=FALLBACK))
        self.assertEqual(self.savings(job(communicators=[*halves, whole])), [("ipc_failure", 3)])

    def test_a_timeout_and_silent_ranks_come_before_all(self) -> None:
        self.assertEqual(self.savings(HUNG)[:3], [("timeout", None), ("silent_ranks", None), ("late_rank", 5)])
        self.assertIn("No answer came from ranks 3-5", self.text(HUNG))
        self.assertNotIn("Every rank answered", self.text(HUNG))
        self.assertIn("Every rank answered", self.text(DEADLOCK))
        self.assertNotIn("too small", self.prose(job(timeout="rank 0 has waited 10 s")))

    def test_gaps_in_the_report_are_told_and_blame_nobody(self) -> None:
        alone = job(row(2, 1), missing_ranks=[1, 2, 3])
        self.assertIn("The calls of ranks 1-3 are not counted", self.prose(alone))
        self.assertEqual(self.answer(alone)["transfer_seconds"], 2)
        self.assertNotIn("silent_ranks", dict(self.savings(alone)))
        self.assertIn("leave out 7 calls", self.prose(job(row(2), unlisted_calls=7)))

    def test_collectives_that_do_not_matter(self) -> None:
        small = job(row(0.35, late=2, by=0.05), late={2: 0.15})
        self.assertIn("too small a part of this run to matter: no rank spent more than 400 ms", self.prose(small))
        self.assertEqual(self.savings(small), [])
        self.assertFalse(self.answer(small)["collectives_matter"])
        self.assertTrue(self.answer(job(row(0.6)))["collectives_matter"])
        self.assertEqual(self.savings(job(row(0.01, paths=FALLBACK))), [("ipc_failure", 0.01)])
        self.assertIn("no collective call", self.text(job(seconds=0), "--html", "page.html"))

    def test_advice_names_only_what_exists(self) -> None:
        reports = [LATE_RANK, LATE_HOST, IMBALANCE, DEADLOCK, HUNG, *(report for _, _, report in TRANSFERS)]
        text = "".join(self.text(report) for report in reports)
        parameters = re.findall(r"^\| `(\w+)` \|", (SOURCE / "docs/parameters.md").read_text(), re.MULTILINE)
        named = set(re.findall(r"coll_gpu_tuned_(\w+)", text))
        sections = set(re.findall(r"In the manual: (.+)#(.+)", text))
        commands = set(re.findall(r"gpu-tuned (\w+)(.*)", text))
        self.assertTrue(named and sections and commands)
        self.assertEqual(named - set(parameters), set())
        for page, anchor in sections:
            headings = re.findall(r"^#+ (.+)", (SOURCE / "docs" / page).read_text(), re.MULTILINE)
            self.assertIn(anchor, [heading.lower().replace(" ", "-") for heading in headings])
        for command, options in commands:
            usage = re.findall(r"-[\w-]+", self.tool(command, "--help").stdout)
            self.assertLessEqual(set(re.findall(r" (-[\w-]+)", options)), set(usage))
        self.assertIn("mpirun -n 4 gpu-tuned tune --from job.json -o site.csv\n", text)
        self.assertIn("mpirun -n 4 --map-by ppr:1:node gpu-tuned tune --from job.json -o site.csv\n", text)

    def test_advice_on_tuning_can_be_pasted(self) -> None:
        unsized = job(row(2, collective="alltoallv", min_bytes=None, max_bytes=None))
        self.assertIn("tune -o site.csv --coll alltoallv --memory device\n", self.text(unsized))
        for name, word in {"my $job": "'my $job'", "it's": r"'it'\''s'", "\x1b[2J": "REPORT"}.items():
            (self.folder / self.save(job(row(2)))).rename(self.folder / name)
            self.assertIn(f" --from {word} -o", self.tool("report", name).stdout)

    def test_bars_are_to_scale(self) -> None:
        page = self.page(job(row(1, late=2, by=4), row(2, collective="bcast"), late={2: 9, 0: 3}))
        (first, waiting, transfer), (second, no_waiting, longer) = self.bars(page, "The costliest calls")
        self.assertEqual((first, second), ("allreduce, 2-4 MiB, device", "bcast, 2-4 MiB, device"))
        self.assertEqual((round(waiting / transfer, 2), round(longer / transfer, 2), no_waiting), (3, 2, 0))
        (latest, most, _), (_, less, _) = self.bars(page, "Late ranks")
        self.assertEqual(latest, "rank 2 on node0")
        self.assertAlmostEqual(most / less, 3, places=2)

    def test_a_large_job_gets_a_short_answer(self) -> None:
        report = large_job()
        text = self.text(report)
        self.assertIn("1. Rank 1234 on node154 is usually late (may save 3 s)", text)
        self.assertIn("on row #309 (ranks 1232-1235)\n", text)
        self.assertLess(len(text.splitlines()), 60)
        self.assertEqual(len(self.answer(report)["rows"]), 3000)
        page = self.page(report)
        self.assertEqual([len(self.bars(page, title)) for title in ("The costliest calls", "Late hosts")], [12, 12])
        self.assertEqual([len(table) - 1 for table in page.iter("table")], [3000, 500])

    def test_text_stays_text(self) -> None:
        name = '<a href="x">&\x1b[2J\x9b\u202e'
        shown = '<a href="x">&?[2J??'
        texts: Json = {key: name for key in ("collective", "form", "memory", "algorithm", "protocol")}
        calls = row(2, late=1, by=1, source=f"file:{name}:1", paths={name: 1}, **texts)
        report = job(program=name, timeout=name, late={1: 3}, hosts=[{"name": name, "ranks": [0, 1, 2, 3]}],
                     communicators=[communicator(range(4), calls, name=name)])
        text = self.text(report)
        self.assertIn(f"Rank 1 on {shown} is", text)
        self.assertRegex(text, r"\A[ -~\n]+\Z")
        page = self.page(report)
        self.assertIn(shown, [cell.text for cell in page.iter("td")])
        for part in page.iter():
            self.assertNotIn(part.tag, ("a", "script", "img", "link"))
            self.assertFalse({"href", "src"} & set(part.attrib))
        self.assertNotIn("<a ", (self.folder / "page.html").read_text())

    def test_files_as_people_save_them(self) -> None:
        clean = SAMPLE.read_text()
        expected = self.answer(clean.encode())
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
            self.assertEqual(self.answer(clean.replace("\n", "\r\n").encode(encoding)), expected, encoding)
        self.assertEqual(self.answer(json.loads(clean, parse_int=float)), expected)
        extended = json.loads(clean, object_hook=lambda members: {"later": [{}], **members} if "ranks" in members else members)
        self.assertEqual(self.answer(extended), expected)

    def test_files_that_are_no_report(self) -> None:
        clean = SAMPLE.read_bytes()
        for content, cause in (
            (b"", "job.json: the file is empty"),
            (clean[:900], "is it cut short?"),
            (clean + clean, "not valid JSON"),
            (gzip.compress(clean), "compressed"),
            (b"PK\3\4", "compressed"),
            (b"allreduce,0,1024,ring\n", "not a report"),
            (b'{"rule_file_version": 3}', "not a report"),
            (b'{"format": "gpu_tuned report", "version": 2}', "has version 2, but this gpu-tuned reads only version 1"),
            (b'{"a": [' + b"0," * 2_000_000, "too large"),
            (clean.replace(b"12.3", b'"12.3"'), "job.json:2: 'seconds' must be a number from 0 to 1e20, not the string"),
            (clean.replace(b"12.3", b"NaN"), "job.json:2: 'seconds' must be"),
            (clean.replace(b"12.3", b"-1"), "job.json:2: 'seconds' must be"),
            (clean.replace(b'"rank": 2', b'"rank": 4'), "job.json:7: 'rank' must be a whole number from 0 to 3"),
            (clean.replace(b'"calls": 20,', b""), "job.json:11: this object has no member 'calls'"),
            (clean.replace(b'"timeout"', b'"ranks": 9, "timeout"'), "more than one member 'ranks'"),
            (clean.replace(b"[],", b"[0, 1, 2, 3],"), "job.json:4: 'missing_ranks' has every rank"),
        ):
            with self.subTest(cause):
                self.assertIn(cause, self.refusal(content))
        os.mkfifo(self.folder / "fifo")
        os.truncate(self.folder / "job.json", 64 * MIB + 1)
        for path, cause in (("absent", "No such file"), (".", "Is a directory"), ("/dev/zero", "it is a device"),
                            ("fifo", "nothing writes to"), ("job.json", "limit of 64 MiB")):
            self.assertIn(cause, self.tool("report", path, status=1).stderr)

    def test_a_page_that_cannot_be_written(self) -> None:
        path = self.save(LATE_RANK)
        for page, status, cause in (("no/page.html", 1, "cannot write no/page.html: No such file"),
                                    ("/dev/full", 1, "No space left"),
                                    ("./job.json", 2, "would overwrite the report")):
            self.assertIn(cause, self.tool("report", path, "--html", page, status=status).stderr)
        self.assertEqual(json.loads((self.folder / path).read_text()), LATE_RANK)


if __name__ == "__main__":
    unittest.main()
