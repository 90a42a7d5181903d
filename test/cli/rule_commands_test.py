#!/usr/bin/env python3
"""Runs gpu-tuned check, explain and convert as a user does. Start it in the build directory."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

TOOL = Path("tools/gpu-tuned").resolve()
SOURCE = Path(__file__).resolve().parents[2]
FIXTURES = SOURCE / "test/fixtures/rules"
MCA = "OMPI_MCA_coll_gpu_tuned_"
CALL = ("explain", "--coll", "allreduce", "--ranks", "16", "--nodes", "2")
RULES = """\
allreduce,0,1M,nvls,simple,-1,-1,-1
allreduce,1K,1M,ring,ll,2,2,16
allreduce,2M,-1,chain,simple,1,2,16,-1,1
"""


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OMPI_MCA_", "NCCL_"))
        }
        self.env["NCCL_TUNER_PLUGIN"] = "none"
        self.env["OMPI_MCA_mca_base_param_files"] = "none"
        self.env["HOME"] = directory.name
        (self.directory / "site.csv").write_text(RULES)
        (self.directory / "bad.csv").write_text(RULES + "allreduce,0,8,rnig,ll,1,-1,-1\n")

    def tool(self, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [TOOL, *arguments], cwd=self.directory, env=self.env, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self, *arguments: str | Path, status: int = 0) -> Any:
        return json.loads(self.tool(*arguments, "--json", status=status).stdout)

    def decision(self, *arguments: str) -> str:
        return self.tool(*CALL, *arguments).stdout.splitlines()[0]

    def test_usage(self) -> None:
        for command in ("check", "explain", "convert"):
            self.assertIn(command, self.tool("--help").stdout)
            self.assertIn("Exit status", self.tool(command, "--help").stdout)
            self.assertIn("required", self.tool(command, status=2).stderr)
        self.tool(status=2)
        self.assertIn("frobnicate", self.tool("frobnicate", status=2).stderr)
        self.assertIn("'1Q'", self.tool(*CALL, "--bytes", "1Q", status=2).stderr)
        self.assertIn("from 0 to 15", self.tool(*CALL, "--root", "16", status=2).stderr)
        self.assertIn("'xml'", self.tool("convert", "site.csv", "--to", "xml", status=2).stderr)

    def test_the_shipped_examples_are_clean(self) -> None:
        for name, kind in (("csv", "csv"), ("txt", "classic"), ("json", "json")):
            report = self.report("check", SOURCE / f"rules/example.{name}")
            self.assertEqual((report["format"], report["diagnostics"]), (kind, []))

    def test_check_fails_on_errors_alone(self) -> None:
        summary = self.tool("check", "site.csv").stdout.splitlines()[-1]
        self.assertEqual(summary, "site.csv: csv, 3 rules, 0 errors, 2 warnings")
        self.assertIn("error: bad.csv:4: unknown", self.tool("check", "bad.csv", status=1).stdout)
        self.assertIn("gone: cannot be read", self.tool("check", "gone", status=1).stdout)
        report = self.report("check", "bad.csv", status=1)
        self.assertEqual(
            [(entry["severity"], entry["line"]) for entry in report["diagnostics"]],
            [("warning", 1), ("warning", 3), ("error", 4)],
        )

    def test_explain_shows_every_tier(self) -> None:
        self.env[MCA + "allreduce_algorithm"] = "pipeline"
        lines = self.tool(*CALL, "--rules", "site.csv", "--bytes", "1M").stdout.splitlines()
        self.assertEqual(
            lines[0],
            "gpu_tuned: allreduce bytes=1048576 ranks=16 nodes=2 algorithm=ring protocol=ll "
            "channels=2 source=file:site.csv:2",
        )
        expected = ("file: .*passed over", "file: .*taken", "forced: .*hidden", "fixed: .*not need",
                    "device: .*need a kernel, but .*within one node.*host-driven: algorithm=ring")
        self.assertEqual(len(lines), 1 + len(expected))
        for line, pattern in zip(lines[1:], expected):
            self.assertRegex(line, pattern)

    def test_explain_says_whether_the_device_uses_a_protocol(self) -> None:
        call = ("explain", "--coll", "allreduce", "--ranks", "8")

        def device(*more: str) -> tuple[bool, str] | None:
            use = self.report(*call, "--bytes", "1M", *more)["device"]
            return use and (use["uses_protocol"], use["message"].split(", since ")[-1])

        self.assertIsNone(device())
        self.env[MCA + "allreduce_algorithm_protocol"] = "ll128"
        self.assertEqual(device(), (False, "only the algorithms ring and tree run in a kernel"))
        self.env[MCA + "allreduce_algorithm"] = "tree"
        self.assertEqual(device(), (False, "coll_gpu_tuned_device_flags is 0"))
        self.assertIn("note: tree runs on GPU buffers too; protocol", self.tool(*call).stdout)
        self.env[MCA + "device_flags"] = "1"
        self.assertNotIn("note:", self.tool(*call).stdout)
        self.assertIn("device: tree runs as one kernel with protocol ll128",
                      self.tool(*call, "--bytes", "1M").stdout)
        self.assertTrue(self.report(*call)["sizes"][0]["device"]["uses_protocol"])
        self.assertEqual(device("--persistent"), (False, "only blocking calls run in a kernel"))
        self.assertIsNone(device("--no-gpu"))

    def test_explain_describes_the_call(self) -> None:
        self.env[MCA + "dynamic_rules_filename"] = "site.csv"
        self.assertIn("source=fixed", self.decision("--bytes", "1M", "--non-commutative"))
        self.assertIn("algorithm=rabenseifner", self.decision("--bytes", "1M", "--reproducible"))
        self.assertIn("source=fixed", self.decision("--bytes", "2M"))
        self.assertIn("source=file:site.csv:3", self.decision("--bytes", "2M", "--persistent"))
        self.env[MCA + "reduce_algorithm"] = "5"
        reduce = "explain --coll reduce --ranks 4 --bytes 8 --non-commutative".split()
        self.assertIn("source=forced", self.tool(*reduce).stdout)
        self.assertIn("source=fixed", self.tool(*reduce, "--root", "1").stdout)

    def test_explain_follows_the_environment(self) -> None:
        del self.env["NCCL_TUNER_PLUGIN"]
        self.env["NCCL_TUNER_CONFIG_FILE"] = "site.csv"
        self.assertIn("source=file:site.csv:2", self.decision("--bytes", "1K"))
        self.assertIn("source=fixed", self.decision("--bytes", "1K", "--no-gpu"))
        for name, value in (("", "33"), ("_protocol", "1"), ("_channels", "3"),
                            ("_segmentsize", "4k"), ("_chain_fanout", "2")):
            self.env[f"{MCA}allreduce_algorithm{name}"] = value
        self.assertIn(
            "algorithm=chain protocol=ll channels=3 source=forced segment=4096 fanout=2",
            self.decision("--bytes", "8"),
        )
        self.env[MCA + "bcast_algorithm"] = "rnig"
        self.assertIn("bcast_algorithm: unknown", self.tool(*CALL, status=1).stderr)
        self.env[MCA + "use_dynamic_rules"] = "0"
        self.assertIn("source=fixed", self.decision("--bytes", "1K"))

    def test_explain_without_bytes_covers_all_sizes(self) -> None:
        table = self.tool(*CALL, "--rules", "site.csv").stdout
        self.assertRegex(table, r"\n +1024 +1048576 +ring +ll +2 +file:site.csv:2\n")
        rows = self.report(*CALL, "--rules", "site.csv")["sizes"]
        starts = [0] + [row["max_bytes"] + 1 for row in rows[:-1]]
        self.assertEqual([row["min_bytes"] for row in rows], starts)
        self.assertIsNone(rows[-1]["max_bytes"])
        for row in rows:
            one = self.report(*CALL, "--rules", "site.csv", "--bytes", str(row["min_bytes"]))
            self.assertEqual((one["algorithm"], one["source"]), (row["algorithm"], row["source"]))

    def test_explain_names_each_file_of_a_list(self) -> None:
        (self.directory / "mine.txt").write_text("1 2 1 1 3\n0 0 0 0\n2K tree 0 0\n3K 0 0 0\n")
        call = (*CALL, "--rules", "mine.txt:site.csv")
        self.assertEqual(
            [(row["min_bytes"], row["source"]) for row in self.report(*call)["sizes"]
             if row["source"] != "fixed"],
            [(1024, "file:site.csv:2"), (2048, "file:mine.txt:3"), (3072, "file:site.csv:2")],
        )
        self.assertIn("mine.txt:4: the rule leaves the choice to the next file",
                      self.tool(*call, "--bytes", "3K").stdout)

    def test_a_pipe_needs_a_writer(self) -> None:
        def shell(line: str) -> str:
            return subprocess.run(["bash", "-c", line, TOOL], cwd=self.directory, env=self.env,
                                  capture_output=True, text=True).stdout

        os.mkfifo(self.directory / "fifo")
        self.assertIn("a pipe that nothing writes to", self.tool("check", "fifo", status=1).stdout)
        self.assertIn("3 rules", shell('cat site.csv | "$0" check /dev/stdin'))
        self.assertIn("ring", shell('"$0" convert <(sleep 0.1; cat site.csv) --to csv'))
        self.assertIn("limit of 16 MiB", shell('yes | "$0" check /dev/stdin'))
        self.assertIn("file:/dev/fd/", shell(f'"$0" {" ".join(CALL)} --rules <(cat site.csv)'))
        self.env[MCA + "dynamic_rules_filename"] = "fifo"
        self.assertIn("a job needs a regular file", self.tool(*CALL, status=1).stderr)

    def test_convert_writes_the_fixtures(self) -> None:
        for kind in ("csv", "classic", "json"):
            expected = (FIXTURES / f"converted.{kind}").read_text()
            arguments = ("convert", FIXTURES / "source.json", "--to", kind)
            self.assertEqual(self.tool(*arguments).stdout, expected)
            self.assertEqual(self.report(*arguments)["text"], expected)
        json.loads((FIXTURES / "converted.json").read_text())

    def test_convert_adds_the_column_for_a_segment_size(self) -> None:
        done = self.tool("convert", FIXTURES / "segments.classic", "--to", "csv")
        self.assertEqual(done.stdout, (FIXTURES / "segments.csv").read_text())
        self.assertIn("NCCL and RCCL do not know the column segment_bytes", done.stderr)
        self.assertIn("segments.csv:3 segment=131072",
                      self.decision("--rules", str(FIXTURES / "segments.csv"), "--bytes", "1M"))

    def test_convert_keeps_the_memory_or_refuses(self) -> None:
        for source, kind in (("json", "csv"), ("csv", "json")):
            done = self.tool("convert", FIXTURES / f"memory.{source}", "--to", kind)
            self.assertEqual(done.stdout, (FIXTURES / f"memory.{kind}").read_text())
            self.assertRegex(done.stderr, "(column memory|ignores the key 'memory')")
        refused = self.tool("convert", FIXTURES / "memory.csv", "--to", "classic", status=1)
        self.assertIn("memory.csv:2: classic cannot express a condition on memory", refused.stderr)

    def test_explain_tells_host_and_device_apart(self) -> None:
        call = (*CALL, "--rules", str(FIXTURES / "memory.csv"), "--bytes", "1K")
        self.assertRegex(self.tool(*call).stdout,
                         "(?s)algorithm=recursive_doubling .*memory: in device memory: algorithm=tree")
        report = self.report(*call, "--memory", "device")
        self.assertEqual((report["algorithm"], report["memory"]), ("tree", "device"))
        self.tool(*call, "--memory", "device", "--no-gpu", status=2)

        text = (FIXTURES / "memory.csv").read_text().splitlines()[0]
        (self.directory / "b.csv").write_text(text + "\nbcast,0,-1,chain,*,*,*,*,*,*,*,device\n")
        table = self.report("explain", "--coll", "bcast", "--ranks", "4", "--nodes", "2",
                            "--rules", "b.csv", "--memory", "device")["sizes"]
        self.assertEqual((table[-1]["min_bytes"], table[-1]["algorithm"]), (65537, "chain"))
        self.assertIn("counts as host even on GPUs", table[0]["memory_note"])

    def test_convert_refuses_with_a_reason(self) -> None:
        refused = self.tool("convert", "site.csv", "--to", "classic", status=1)
        self.assertEqual(refused.stdout, "")
        self.assertIn("site.csv:2: classic cannot express a condition on nodes", refused.stderr)
        self.assertIn("bad.csv:4", self.tool("convert", "bad.csv", "--to", "json", status=1).stderr)
        (self.directory / "one.csv").write_text("allreduce,0,-1,ring,ll,1,-1,-1\n")
        self.tool("convert", "one.csv", "--to", "classic", status=1)
        dropped = self.tool("convert", "one.csv", "--to", "classic", "--drop-details")
        self.assertIn("0 4 0 0", dropped.stdout)


if __name__ == "__main__":
    unittest.main()
