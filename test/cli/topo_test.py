#!/usr/bin/env python3
"""Runs gpu-tuned topo as a user does. Start it in the build directory."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path
from typing import Any

TOOL = Path("tools/gpu-tuned").resolve()
SOURCE = Path(__file__).resolve().parents[2]
MACHINES = SOURCE / "test/fixtures/machines"
MCA = "OMPI_MCA_coll_gpu_tuned_"
MI250X = ("--xml", "mi250x.xml")
SUM = ("--coll", "allreduce", "--bytes", "64M")
MI250X_LINKS = {"01", "23", "45", "67", "06", "24", "02", "13", "15", "37", "46", "57"}
COLLECTIVES = """allgather allgatherv allreduce alltoall alltoallv alltoallw barrier bcast exscan
    gather gatherv reduce reduce_scatter reduce_scatter_block scan scatter scatterv""".split()

Box = tuple[float, float, float, float]  # left, bottom, right, top


def text_boxes(item: Any) -> list[Box]:
    texts = [(*op["pt"], op["width"] / 2) for op in item.get("_ldraw_", []) if op["op"] == "T"]
    return [(x - half, y - 2, x + half, y + 9) for x, y, half in texts]


def line_box(item: Any) -> Box:
    xs, ys = zip(*(point for op in item["_draw_"] for point in op.get("points", [])))
    return min(xs), min(ys), max(xs), max(ys)


def overlap(one: Box, other: Box) -> bool:
    return all(one[axis] < other[axis + 2] and other[axis] < one[axis + 2] for axis in (0, 1))


class Topo(unittest.TestCase):
    def setUp(self) -> None:
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OMPI_MCA_", "NCCL_"))
        }
        self.env["NCCL_TUNER_PLUGIN"] = "none"

    def force(self, collective: str, algorithm: str, channels: int = 1) -> None:
        self.env[f"{MCA}{collective}_algorithm"] = algorithm
        self.env[f"{MCA}{collective}_algorithm_channels"] = str(channels)

    def tool(self, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [TOOL, *arguments], cwd=MACHINES, env=self.env, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def text(self, *arguments: str | Path) -> str:
        return self.tool("topo", *arguments).stdout

    def report(self, *arguments: str | Path) -> Any:
        return json.loads(self.text(*arguments, "--json"))

    def picture(self, *arguments: str | Path) -> Any:
        """As Graphviz has laid it out."""
        source = self.text(*arguments, "--dot")
        if not shutil.which("dot"):
            self.skipTest("needs Graphviz")
        drawn = subprocess.run(["dot", "-Tjson"], input=source, capture_output=True, text=True)
        self.assertEqual((drawn.returncode, drawn.stderr), (0, ""))
        return json.loads(drawn.stdout)

    def test_this_machine(self) -> None:
        found = {cpu["number"] for cpu in self.report()["machine"]["cpus"]}
        self.assertLessEqual(os.sched_getaffinity(0), found)
        self.assertRegex(self.text(), rf"^this machine: {len(found)} CPU")

    def test_no_plug_in_for_gpus_is_opened(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            for name in ("cuda", "gl", "levelzero", "opencl", "rsmi", "harmless", "unwanted"):
                (Path(directory) / f"hwloc_{name}.so").touch()
            self.env["HWLOC_PLUGINS_PATH"] = directory
            self.env["HWLOC_PLUGINS_BLACKLIST"] = "hwloc_unwanted"
            self.env["LD_DEBUG"] = "files"
            for machine in ((), MI250X):
                log = self.tool("topo", *machine).stderr
                opened = set(re.findall(rf"file={directory}/hwloc_(\w+)", log))
                if not opened:
                    self.skipTest("this hwloc has no plug-ins")
                self.assertEqual(opened, {"harmless"})

    def test_a_description_may_come_through_a_pipe(self) -> None:
        piped = subprocess.run(
            [TOOL, "topo", "--xml", "/dev/stdin"],
            input=(MACHINES / "mi300x.xml").read_text(),
            capture_output=True,
            text=True,
        )
        self.assertIn("8 GPUs, 8 NICs", piped.stdout, piped.stderr)

    def test_a_described_machine(self) -> None:
        text = self.text(*MI250X)
        self.assertIn("mi250x.xml: 8 CPUs, 8 GPUs, 4 NICs\n", text)
        self.assertRegex(text, r"GPU 4  0000:45:00.0  package 0, NUMA node 0, .*PCI 32 GB/s")
        self.assertRegex(text, r"\n +0 +\. +200 +50 +\. +\. +\. +100 +\.\n")
        self.env[MCA + "topology_file"] = "pcie.xml"
        self.assertIn("package 1, NUMA node 1, L3 3: CPU 5,7\n", self.text())
        self.assertIn("NVLink between GPUs", self.text("--xml", "nvswitch.xml"))

    def test_rings_on_many_nodes_use_only_direct_links(self) -> None:
        self.force("allreduce", "ring", 4)
        job = ("--nodes", "12", "--gpus", "0,3,4,1,6,5,2,7", "--map-by", "node")
        report = self.report(*MI250X, *job, *SUM)
        ranks = report["ranks"]
        self.assertEqual((len(ranks), ranks[13]["node"], ranks[13]["gpu"]), (96, 1, 3))
        self.assertEqual([flow["form"] for flow in report["flows"]], ["ring"] * 4)
        for flow in report["flows"]:
            self.assertEqual(sum(hop["bytes"] for hop in flow["hops"]), 2 * 95 * (16 << 20))
            self.assertEqual(sum(hop["crosses"] == "network" for hop in flow["hops"]), 12)
            for hop in flow["hops"]:
                ends = ranks[hop["from"]], ranks[hop["to"]]
                if ends[0]["node"] == ends[1]["node"]:
                    self.assertIn("".join(sorted(str(end["gpu"]) for end in ends)), MI250X_LINKS)

    def test_a_ring_as_text(self) -> None:
        self.force("allreduce", "ring")
        text = self.text(*MI250X, *SUM)
        found = re.search(r"channel 0: ring\n  node 0: ([0-7 ]+)\n  hops: (.*)", text)
        assert found, text
        order = found[1].split()
        self.assertEqual(sorted(order), list("01234567"))
        for pair in zip(order, order[1:] + order):
            self.assertIn("".join(sorted(pair)), MI250X_LINKS)
        self.assertEqual(found[2], "2 x xGMI 100 GB/s, 4 x xGMI 200 GB/s, 2 x xGMI 50 GB/s")

    def test_trees_follow_the_op(self) -> None:
        self.force("reduce", "binomial")
        alternating = ("--xml", "pcie.xml", "--gpus", "0,4,1,5,2,6,3,7")  # between packages
        call = (*alternating, "--coll", "reduce", "--bytes", "1K")
        self.assertIn("tree with root 5\n", self.text(*call, "--root", "5"))
        self.assertIn("1 x between packages", self.text(*call))
        self.assertIn("4 x between packages", self.text(*call, "--non-commutative"))
        self.force("bcast", "binomial")
        without_op = (*alternating, "--coll", "bcast", "--bytes", "1K")
        self.assertIn("1 x between packages", self.text(*without_op, "--non-commutative"))

    def test_ranks_without_gpus_are_spread_over_the_cpus(self) -> None:
        ranks = self.report("--xml", "pcie.xml", "--no-gpu", "--ranks", "4")["ranks"]
        self.assertEqual([rank["cpu"] for rank in ranks], [0, 4, 1, 5])  # one on each L3 cache

    def test_hierarchical_workers_sit_at_the_nics(self) -> None:
        self.force("allreduce", "hierarchical")
        for size, expected in (("8", {2}), ("4K", {2, 6})):  # NICs are at GPUs 2, 3, 6 and 7
            job = ("--xml", "pcie.xml", "--nodes", "3", "--coll", "allreduce", "--bytes", size)
            report = self.report(*job)
            hops = [hop for flow in report["flows"] for hop in flow["hops"]]
            senders = [hop["from"] for hop in hops if hop["crosses"] == "network"]
            self.assertEqual({report["ranks"][rank]["gpu"] for rank in senders}, expected)

    def test_a_double_tree_has_two_roots(self) -> None:
        self.force("allreduce", "tree")
        flows = self.report(*MI250X, "--nodes", "4", *SUM)["flows"]
        forms = [(flow["track"], flow["form"]) for flow in flows]
        self.assertEqual(forms, [(0, "tree"), (1, "tree")])
        self.assertEqual([flow["root"] // 8 for flow in flows], [3, 0])

    def test_every_collective_is_decided_as_explain_does(self) -> None:
        for collective in COLLECTIVES:
            call = ("--coll", collective, "--bytes", "110K", "--ranks", "11", "--nodes", "3")
            report = self.report(*MI250X, *call)
            self.assertEqual(report["decision"], self.tool("explain", *call).stdout.split("\n")[0])
            hops = [hop for flow in report["flows"] for hop in flow["hops"]]
            self.assertEqual(len({hop[end] for hop in hops for end in ("from", "to")}), 11)
        self.assertIn("no rank sends", self.text(*MI250X, "--coll", "bcast", "--bytes", "0"))

    def test_the_picture(self) -> None:
        self.force("allreduce", "ring", 2)
        with tempfile.TemporaryDirectory() as directory:
            awkward = shutil.copy(MACHINES / "mi250x.xml", Path(directory) / '<a&"b>.xml')
            edges = self.picture("--xml", awkward, "--nodes", "2", *SUM)["edges"]
        self.assertEqual(sum(edge.get("dir") == "none" for edge in edges), 2 * 12)
        self.assertEqual(sum(edge.get("dir") != "none" for edge in edges), 2 * 16)
        self.assertEqual(sum(edge.get("style") == "dashed" for edge in edges), 2 * 2)

    def test_all_to_all_is_a_bar(self) -> None:
        self.force("allreduce", "two_shot")
        for machine, bars, arcs in (("mi250x.xml", 1, 12), ("mi300x.xml", 2, 0)):
            picture = self.picture("--xml", machine, *SUM)
            heads = [picture["objects"][edge["head"]]["name"] for edge in picture["edges"]]
            self.assertEqual([heads.count(f"bar{bar}") for bar in range(bars)], [8] * bars)
            self.assertEqual(len(heads), 8 * bars + arcs)
            self.assertIn("channel 0, track 0 and 1 more: exchange", picture["label"])

    def test_ranks_that_send_to_each_other_share_an_arc(self) -> None:
        self.force("allreduce", "recursive_doubling")
        edges = self.picture("--xml", "pcie.xml", *SUM)["edges"]
        self.assertEqual([edge["dir"] for edge in edges], ["both"] * 12)

    def test_nothing_covers_a_label(self) -> None:
        for machine in sorted(MACHINES.glob("*.xml")):
            for job in ((), SUM, ("--nodes", "2", *SUM), ("--no-gpu", "--ranks", "5", *SUM)):
                picture = self.picture("--xml", machine, *job)
                labels = [box for item in picture["objects"] for box in text_boxes(item)]
                bars = [item for item in picture["objects"] if item["name"].startswith("bar")]
                lines = [line_box(item) for item in picture.get("edges", []) + bars]
                self.assertGreater(len(labels), 8)
                for index, label in enumerate(labels):
                    covering = [box for box in lines + labels[:index] if overlap(label, box)]
                    self.assertEqual(covering, [], (machine.name, job, label))

    def test_the_manual_shows_what_the_tool_prints(self) -> None:
        self.force("allreduce", "ring", 2)
        text = self.text(*MI250X, *SUM)
        ending = textwrap.indent(text[text.index("gpu_tuned: ") :], "    ")
        self.assertIn(ending, (SOURCE / "docs/tuning.md").read_text())
        picture = (SOURCE / "docs/topology.svg").read_text()
        drawn = re.findall(r"<title>r(\d)&#45;&gt;r(\d)", picture)
        edges = re.findall(r"r(\d) -> r(\d)", self.text(*MI250X, *SUM, "--dot"))
        self.assertEqual((len(drawn), sorted(drawn)), (12 + 2 * 8, sorted(edges)))

    def test_bad_files(self) -> None:
        whole = (MACHINES / "mi250x.xml").read_text()
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "machine.xml"
            self.assertIn("No such file", self.tool("topo", "--xml", path, status=1).stderr)
            for text in ("", "allreduce", whole[: len(whole) // 2], whole.replace("2.0", "9.0", 1)):
                path.write_text(text)
                refused = self.tool("topo", "--xml", path, status=1)
                self.assertIn(f"{path}: not a machine description", refused.stderr)
                self.assertEqual(refused.stdout, "")
            for name in ("complete_cpuset", "complete_nodeset"):
                path.write_text(re.sub(rf' {name}="\w+"', "", whole, count=1))
                refused = self.tool("topo", "--xml", path, status=1)
                self.assertIn(f"the object in line 4 lacks {name}", refused.stderr)
            os.mkfifo(fifo := Path(directory) / "fifo")
            self.assertIn("nothing writes to", self.tool("topo", "--xml", fifo, status=1).stderr)
        self.assertIn("it is a device", self.tool("topo", "--xml", "/dev/zero", status=1).stderr)
        self.assertIn("no.csv", self.tool("topo", *SUM, "--rules", "no.csv", status=1).stderr)

    def test_bad_options(self) -> None:
        for arguments, cause in (
            ("--nodes 0", "--nodes must be from 1 to"),
            ("--nodes many", "'many'"),
            ("--nodes 9000", "--nodes 9000 makes 72000 ranks, and at most 16384"),
            ("--nodes 4 --ranks 3", "--ranks must be from 4 to"),
            ("--gpus 0,8", "there is no GPU 8"),
            ("--gpus 0,,1", "--gpus"),
            ("--gpus 0 --no-gpu", "exclude each other"),
            ("--dot --json", "exclude each other"),
            ("--map-by core", "must be slot or node"),
            ("--root 1", "--root needs --coll"),
            ("--coll bcast", "needs --bytes"),
            ("--coll bcast --bytes 1 --root 8", "--root must be from 0 to 7"),
            ("--coll bcast --bytes 9000000G", "--bytes must be at most"),
            ("--coll sum", "unknown collective"),
        ):
            self.assertIn(cause, self.tool("topo", *MI250X, *arguments.split(), status=2).stderr)


if __name__ == "__main__":
    unittest.main()
