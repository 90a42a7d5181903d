#!/usr/bin/env python3
"""Reads the machine code of the AMD kernels. Start it in the build directory."""

from __future__ import annotations

import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

BUNDLE = Path("amd_kernels.hipfb")
COMPILER = Path("amd_kernels.command")
TARGETS = ("gfx90a", "gfx942", "gfx950")
SUMS = {
    "gpu_tuned_sum_f32": "dword",
    "gpu_tuned_sum_bf16": "short",
    "gpu_tuned_sum_f16": "short",
    "gpu_tuned_sum_e4m3": "s?byte",
    "gpu_tuned_sum_e5m2": "s?byte",
}
SKIPPED = 77

LL, LL128, SIMPLE, CHEAP = (
    f"gpu_tuned_coll_{name}" for name in ("ll", "ll128", "simple", "simple_cheap")
)
# The runtime copies all of them at each launch, whatever the number of operands.
ARGUMENT_BYTES = {
    "gpu_tuned_copy": 1552,
    "gpu_tuned_(un)?pack": 72,
    "gpu_tuned_fill": 24,
    "gpu_tuned_coll_direct": 216,
    "gpu_tuned_coll_.*": 88,
    ".*": 1040,  # the reductions
}

# Patterns for the text of an instruction. Only flags are stored 8 bytes at a time.
WRITE = r"(global|flat|buffer)_(store|atomic)"
FLAG_STORE = r"global_store_(dwordx2|b64) "
PAYLOAD_STORE = rf"(?!{FLAG_STORE}){WRITE}"
FLAG_LOAD = r"global_load_.* (glc|sc0 sc1)"
LOAD_WAIT = r"s_waitcnt .*vmcnt\(0\)"
WRITE_BACK = "buffer_wbl2"
BARRIER = "s_barrier"

FAULTY_KERNELS = """
#define KERNEL extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 1024))) void
KERNEL narrow(const float* a, const float* b, float* sums, unsigned count) {
    for (unsigned i = __builtin_amdgcn_workitem_id_x(); i < count; i += 1024) sums[i] = a[i] + b[i];
}
KERNEL with_array(int* data) {
    volatile int array[64];
    array[data[0]] = 1;
    data[1] = array[data[2]];
}
KERNEL spilling(volatile int* data) {
    int values[200];
    _Pragma("unroll") for (int i = 0; i < 200; ++i) values[i] = data[i];
    _Pragma("unroll") for (int i = 0; i < 200; ++i) data[i] = values[199 - i];
}
"""


@dataclass(frozen=True)
class Instruction:
    address: int
    name: str
    operands: str
    target: int | None  # of a branch

    def matches(self, pattern: str) -> bool:
        return re.match(pattern, f"{self.name} {self.operands}") is not None


Code = list[Instruction]


@dataclass(frozen=True)
class MemoryModel:
    """What system scope takes on a family of GPUs, by LLVM's AMDGPUUsage."""

    invalidations: tuple[str, ...]
    write_back: str | None = None
    store_wait: str = LOAD_WAIT


MEMORY_MODELS = {
    "gfx90[0-9]": MemoryModel(("buffer_wbinvl1_vol",)),
    "gfx90a": MemoryModel(("buffer_invl2", "buffer_wbinvl1_vol"), WRITE_BACK),
    "gfx9[45].": MemoryModel(("buffer_inv sc0 sc1",), f"{WRITE_BACK} sc0 sc1"),
    "gfx1[01]..": MemoryModel(
        ("buffer_gl1_inv", "buffer_gl0_inv"), store_wait="s_waitcnt_vscnt null, 0x0$"
    ),
}


def llvm_tool(name: str) -> str | None:
    beside = Path(shlex.split(COMPILER.read_text())[0]).resolve().with_name(name)
    return shutil.which(str(beside)) or shutil.which(f"{name}-22") or shutil.which(name)


def unbundle(bundle: bytes) -> dict[str, bytes]:
    """The code objects of a clang offload bundle, by target."""
    objects = {}
    at = len(b"__CLANG_OFFLOAD_BUNDLE__") + 8
    for _ in range(int.from_bytes(bundle[at - 8 : at], "little")):
        offset, size, name_size = struct.unpack_from("<QQQ", bundle, at)
        at += 24 + name_size
        if size > 0:
            name = bundle[at - name_size : at].decode()
            objects[name.rpartition("--")[2]] = bundle[offset : offset + size]
    return objects


def read(code_object: bytes, tool: str, *options: str) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code_object)
        file.flush()
        return subprocess.check_output([str(llvm_tool(tool)), *options, file.name], text=True)


@cache
def listings_of(code_object: bytes) -> dict[str, str]:
    """Each kernel's disassembly."""
    parts = re.split(r"^([0-9a-f]+ <(\w+)>:)$", read(code_object, "llvm-objdump", "-d"), flags=re.M)
    return {name: head + body for head, name, body in zip(parts[1::3], parts[2::3], parts[3::3])}


@cache
def code_of(code_object: bytes, kernel: str) -> Code:
    code = []
    for line in listings_of(code_object)[kernel].splitlines():
        if head := re.fullmatch(r"([0-9a-f]+) <\w+>:", line):
            start = int(head[1], 16)
        elif found := re.match(r"\s+(\w+)(.*?)// ([0-9A-F]+):[^<]*(<\w+\+?(\w*)>)?", line):
            target = start + int(found[5] or "0", 16) if found[4] else None
            code.append(Instruction(int(found[3], 16), found[1], found[2].strip(), target))
    return code


def functions_of(code_object: bytes) -> set[str]:
    return set(re.findall(r" FUNC .* (\S+)$", read(code_object, "llvm-readelf", "--syms"), re.M))


@cache
def resources_of(code_object: bytes) -> dict[str, dict[str, str]]:
    """Each kernel's metadata."""
    entries = re.split(r"^  - ", read(code_object, "llvm-readelf", "--notes"), flags=re.M)
    tables = [dict(re.findall(r"^(?:    )?\.(\w+): +(\S+)$", entry, re.M)) for entry in entries]
    return {table["name"]: table for table in tables if "name" in table}


def successors_in(code: Code) -> dict[int, list[int]]:
    """The flow graph, by address."""
    successors = {each.address: [] if each.target is None else [each.target] for each in code}
    for each, following in zip(code, code[1:]):
        if each.name not in ("s_branch", "s_endpgm"):
            successors[each.address].append(following.address)
    return successors


def outer_loops(code: Code) -> list[Code]:
    """The strongly connected parts of the flow graph."""
    successors = successors_in(code)
    predecessors: dict[int, list[int]] = {each.address: [] for each in code}
    for address, following in successors.items():
        for to in following:
            predecessors[to].append(address)

    def reach(start: int, edges: dict[int, list[int]]) -> frozenset[int]:
        seen, pending = {start}, [start]
        while pending:
            new = set(edges[pending.pop()]) - seen
            seen |= new
            pending += new
        return frozenset(seen)

    heads = {each.target for each in code if each.target is not None}
    parts = {reach(head, successors) & reach(head, predecessors) for head in heads}
    return [[each for each in code if each.address in part] for part in parts if len(part) > 1]


def accesses(code: Code) -> set[str]:
    return {each.name for each in code if re.match("(global|flat|buffer|scratch)_", each.name)}


def wide_loops(code: Code) -> list[Code]:
    wide = {"global_load_dwordx4", "global_store_dwordx4"}
    return [loop for loop in outer_loops(code) if accesses(loop) == wide]


def most_loads_in_flight(code: Code) -> int:
    most = issued = 0
    for each in code:
        ends_batch = "vmcnt" in each.operands or each.target is not None
        issued = 0 if ends_batch else issued + each.name.startswith("global_load")
        most = max(most, issued)
    return most


def uses_of_scratch(code_object: bytes) -> dict[str, list[str]]:
    """For each kernel that spills or has a private segment, what shows it."""
    uses = {}
    for name, resources in resources_of(code_object).items():
        counts = ("private_segment_fixed_size", "sgpr_spill_count", "vgpr_spill_count")
        found = [count for count in counts if resources[count] != "0"]
        if resources.get("uses_dynamic_stack") == "true":
            found.append("uses_dynamic_stack")
        if found:
            uses[name] = found
    return uses


def reached(code: Code, start: str, goal: str, unless: str) -> Code:
    """Each `goal` that some path leads to from a `start` without passing an `unless`."""
    successors = successors_in(code)
    at = {each.address: each for each in code}
    pending = [to for each in code if each.matches(start) for to in successors[each.address]]
    seen, found = set(), []
    while pending:
        each = at[pending.pop()]
        if each.address not in seen:
            seen.add(each.address)
            if each.matches(goal):
                found.append(each)
            elif not each.matches(unless):
                pending += successors[each.address]
    return found


def without(code: Code, pattern: str) -> Code:
    return [replace(each, name="s_nop") if each.matches(pattern) else each for each in code]


def write_backs_are_awaited(code: Code, model: MemoryModel) -> bool:
    return not reached(code, WRITE_BACK, f"{WRITE}|{BARRIER}|s_endpgm", model.store_wait)


def acquires(code: Code, model: MemoryModel) -> bool:
    """A flag is loaded, and every cache is invalidated only once its value has arrived."""
    next_access = f"global_|{BARRIER}"
    return not reached(code, FLAG_LOAD, model.invalidations[0], LOAD_WAIT) and all(
        reached(code, FLAG_LOAD, each, next_access) for each in model.invalidations
    )


def releases_each_line(code: Code, model: MemoryModel) -> bool:
    # Of the words that are stored before the barrier, only these have an address for each thread.
    line_flag = f"{FLAG_STORE}.*, off"
    return bool(reached(code, PAYLOAD_STORE, line_flag, BARRIER)) and not any(
        reached(code, PAYLOAD_STORE, line_flag, f"{needed}|{BARRIER}")
        for needed in (model.store_wait, model.write_back)
        if needed
    )


def drains_before_the_barrier(code: Code, model: MemoryModel) -> bool:
    """One thread posts the flag for all waves, and its own wait covers only its own."""
    return bool(reached(code, PAYLOAD_STORE, BARRIER, FLAG_STORE)) and not reached(
        code, PAYLOAD_STORE, f"{BARRIER}|{FLAG_STORE}", model.store_wait
    )


def writes_back_before_posting(code: Code, model: MemoryModel) -> bool:
    return not model.write_back or bool(reached(code, model.write_back, FLAG_STORE, BARRIER))


Ordering = Callable[[Code, MemoryModel], bool]
ORDERINGS: dict[str, list[Ordering]] = {
    LL128: [acquires, releases_each_line],
    SIMPLE: [acquires, drains_before_the_barrier, writes_back_before_posting],
    CHEAP: [acquires, drains_before_the_barrier],
}


class CompiledCode(unittest.TestCase):
    objects: dict[str, bytes]

    def sums(self) -> list[tuple[str, str, Code]]:
        return [
            (target, name, code_of(self.objects[target], name))
            for target in TARGETS
            if target in self.objects
            for name in SUMS
        ]

    def test_sums_move_128_bits_at_a_time_except_in_head_and_tail(self) -> None:
        for target, name, code in self.sums():
            with self.subTest(target=target, kernel=name):
                wide = wide_loops(code)
                self.assertEqual(len(wide), 2, "one for aligned operands, and one for others")
                rest = [accesses(loop) for loop in outer_loops(code) if loop not in wide]
                edges = [each for each in rest if each]
                self.assertEqual(len(edges), 2)
                for access in set.union(*edges):
                    self.assertRegex(access, f"^global_(load|store)_u?{SUMS[name]}$")

    def test_sums_read_8_peers_at_once(self) -> None:
        for target, name, code in self.sums():
            with self.subTest(target=target, kernel=name):
                self.assertEqual(max(map(most_loads_in_flight, wide_loops(code))), 8)

    def test_sums_use_packed_arithmetic(self) -> None:
        for target, name, code in self.sums():
            wanted = {"v_pk_add_f32"}
            if target == "gfx950" and name.endswith("f16"):
                wanted.add(f"v_cvt_pk_{name.rpartition('_')[2]}_f32")
            with self.subTest(target=target, kernel=name):
                for loop in wide_loops(code):
                    self.assertLessEqual(wanted, {each.name for each in loop})

    def test_sums_do_not_depend_on_the_size_of_a_wave(self) -> None:
        for target, name, code in self.sums():
            with self.subTest(target=target, kernel=name):
                names = " ".join({each.name for each in code})
                self.assertNotRegex(names, "_dpp|permute|permlane|swizzle|mbcnt|readlane")

    def test_no_kernel_of_any_target_uses_scratch(self) -> None:
        for target, code_object in self.objects.items():
            with self.subTest(target=target):
                # Anything else would be a function that was not inlined, and needs a stack.
                self.assertEqual(set(resources_of(code_object)), functions_of(code_object))
                self.assertLessEqual(set(SUMS), set(resources_of(code_object)))
                # A scalar spill goes to the lanes of a vector register, and not to memory.
                harmless = [] if target in TARGETS else ["sgpr_spill_count"]
                uses = uses_of_scratch(code_object)
                self.assertEqual({name: uses[name] for name in uses if uses[name] != harmless}, {})

    def test_arguments_do_not_grow(self) -> None:
        for target, code_object in self.objects.items():
            for name, resources in resources_of(code_object).items():
                size = next(n for like, n in ARGUMENT_BYTES.items() if re.fullmatch(like, name))
                with self.subTest(target=target, kernel=name):
                    self.assertEqual(int(resources["kernarg_segment_size"]), size)

    def models(self) -> list[tuple[str, bytes, MemoryModel]]:
        return [
            (target, code_object, model)
            for target, code_object in self.objects.items()
            for family, model in MEMORY_MODELS.items()
            if re.fullmatch(family, target)
        ]

    def test_every_write_back_is_awaited(self) -> None:
        for target, code_object, model in self.models():
            names = {name for name, text in listings_of(code_object).items() if WRITE_BACK in text}
            for name in names:
                with self.subTest(target=target, kernel=name):
                    self.assertTrue(write_backs_are_awaited(code_of(code_object, name), model))
            with self.subTest(target=target):
                self.assertLessEqual({LL, LL128, SIMPLE} if model.write_back else set(), names)
                self.assertNotIn(CHEAP, names)

    def test_flags_are_ordered_with_their_payload(self) -> None:
        for target, code_object, model in self.models():
            for name, orderings in ORDERINGS.items():
                for holds in orderings:
                    with self.subTest(target=target, kernel=name, ordering=holds.__name__):
                        self.assertTrue(holds(code_of(code_object, name), model))

    def test_a_missing_wait_or_cache_operation_is_noticed(self) -> None:
        for target, code_object, model in self.models():
            needs: list[tuple[str, Ordering, str]] = [
                *((SIMPLE, acquires, each) for each in (LOAD_WAIT, *model.invalidations)),
                (LL128, releases_each_line, model.store_wait),
                (CHEAP, drains_before_the_barrier, model.store_wait),
            ]
            if model.write_back:
                needs += [
                    (LL128, write_backs_are_awaited, model.store_wait),
                    (LL128, releases_each_line, model.write_back),
                    (SIMPLE, writes_back_before_posting, model.write_back),
                ]
            for name, holds, needed in needs:
                with self.subTest(target=target, ordering=holds.__name__, without=needed):
                    self.assertFalse(holds(without(code_of(code_object, name), needed), model))

    def test_faulty_kernels_are_noticed(self) -> None:
        command = [word for word in shlex.split(COMPILER.read_text()) if "offload-arch" not in word]
        with tempfile.TemporaryDirectory() as directory:
            source, bundle = Path(directory, "faulty.hip"), Path(directory, "faulty.hipfb")
            source.write_text(FAULTY_KERNELS)
            command += ["--offload-arch=gfx90a", "-c", str(source), "-o", str(bundle)]
            subprocess.run(command, check=True)
            faulty = unbundle(bundle.read_bytes())["gfx90a"]
        narrow = code_of(faulty, "narrow")
        self.assertEqual((len(outer_loops(narrow)), len(wide_loops(narrow))), (1, 0))
        uses = uses_of_scratch(faulty)
        self.assertEqual(set(uses), {"with_array", "spilling"})
        self.assertIn("vgpr_spill_count", uses["spilling"])


def main() -> int:
    CompiledCode.objects = unbundle(BUNDLE.read_bytes())
    if not (CompiledCode.objects and llvm_tool("llvm-objdump") and llvm_tool("llvm-readelf")):
        print("needs AMD kernels, llvm-objdump and llvm-readelf")
        return SKIPPED
    if not unittest.main(exit=False).result.wasSuccessful():
        return 1
    if missing := set(TARGETS) - set(CompiledCode.objects):
        print("no kernels were built for", *sorted(missing))
        return SKIPPED
    return 0


if __name__ == "__main__":
    sys.exit(main())
