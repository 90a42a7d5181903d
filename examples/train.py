"""Train a linear model by data-parallel gradient descent, with stream-ordered sums in bfloat16.

    ./dev run --sim mpirun -n 4 /usr/bin/python3 examples/train.py hip
    ./dev run --sim=cuda mpirun -n 4 /usr/bin/python3 examples/train.py cuda

Each bucket of gradients is summed on a GPU stream while the next is being computed. The simulated GPUs cannot run a
program's kernels, so the host computes the gradients, and copies on the stream move them. A real program would launch
its kernels on that stream instead.
"""
# mypy: disable-error-code="import"

import argparse
import ctypes
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_uint16, c_void_p
from typing import Any

import numpy as np
from mpi4py import MPI

FEATURES = 256
BUCKET = 64
SAMPLES = 1024  # of each rank
STEPS = 20
LEARNING_RATE = 0.5

BFLOAT16 = 1  # GPU_TUNED_BFLOAT16
NON_BLOCKING = 1  # a flag for streams, in both runtimes
IN_PLACE = c_void_p(int(MPI.IN_PLACE))

world = MPI.COMM_WORLD
library = ctypes.CDLL("libmpi_gpu_tuned.so.0")
library.gpu_tuned_half_from_float.argtypes = [c_int, c_float]
library.gpu_tuned_half_from_float.restype = c_uint16
library.gpu_tuned_half_to_float.argtypes = [c_int, c_uint16]
library.gpu_tuned_half_to_float.restype = c_float


class Half(ctypes.Structure):
    """gpu_tuned_half. Open MPI's handles are pointers."""
    _fields_ = [(name, c_void_p) for name in ("datatype", "sum", "prod", "min", "max")]


def call(function: Any, *arguments: object) -> None:
    """MPI and both runtimes return 0 for success."""
    status = function(*arguments)
    if status != 0:
        raise RuntimeError(f"{function.__name__} returned {status}")


def load(*names: str) -> ctypes.CDLL:
    for name in names[:-1]:
        try:
            return ctypes.CDLL(name)
        except OSError:
            pass
    return ctypes.CDLL(names[-1])


class Hip:
    """A stream, with a buffer on its GPU and a pinned one on the host."""
    stream_type = "hipStream_t"

    def __init__(self, local_rank: int, size: int) -> None:
        self.api = load("libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5")
        self.stream, self.device, self.host = c_void_p(), c_void_p(), c_void_p()
        gpus = c_int()
        call(self.api.hipGetDeviceCount, byref(gpus))
        call(self.api.hipSetDevice, local_rank % gpus.value)
        call(self.api.hipStreamCreateWithFlags, byref(self.stream), NON_BLOCKING)
        call(self.api.hipMalloc, byref(self.device), c_size_t(size))
        call(self.api.hipHostMalloc, byref(self.host), c_size_t(size), 0)

    def copy(self, target: c_void_p, source: c_void_p, size: int) -> None:
        infer_direction = 4  # hipMemcpyDefault
        call(self.api.hipMemcpyAsync, target, source, c_size_t(size), infer_direction, self.stream)

    def wait(self) -> None:
        call(self.api.hipStreamSynchronize, self.stream)

    def close(self) -> None:
        call(self.api.hipHostFree, self.host)
        call(self.api.hipFree, self.device)
        call(self.api.hipStreamDestroy, self.stream)


class Cuda:
    """The same, from the CUDA driver."""
    stream_type = "cudaStream_t"

    def __init__(self, local_rank: int, size: int) -> None:
        self.api = load("libcuda.so.1")
        self.stream, self.device, self.host = c_void_p(), c_void_p(), c_void_p()
        self.gpu, gpus, context = c_int(), c_int(), c_void_p()
        call(self.api.cuInit, 0)
        call(self.api.cuDeviceGetCount, byref(gpus))
        call(self.api.cuDeviceGet, byref(self.gpu), local_rank % gpus.value)
        call(self.api.cuDevicePrimaryCtxRetain, byref(context), self.gpu)
        call(self.api.cuCtxSetCurrent, context)
        call(self.api.cuStreamCreate, byref(self.stream), NON_BLOCKING)
        call(self.api.cuMemAlloc_v2, byref(self.device), c_size_t(size))
        call(self.api.cuMemHostAlloc, byref(self.host), c_size_t(size), 0)

    def copy(self, target: c_void_p, source: c_void_p, size: int) -> None:
        call(self.api.cuMemcpyAsync, target, source, c_size_t(size), self.stream)

    def wait(self) -> None:
        call(self.api.cuStreamSynchronize, self.stream)

    def close(self) -> None:
        call(self.api.cuMemFreeHost, self.host)
        call(self.api.cuMemFree_v2, self.device)
        call(self.api.cuStreamDestroy_v2, self.stream)
        call(self.api.cuDevicePrimaryCtxRelease_v2, self.gpu)


def handle(mpi_object: object) -> c_void_p:
    return c_void_p(MPI._handleof(mpi_object))


def at(buffer: c_void_p, index: int) -> c_void_p:
    return c_void_p((buffer.value or 0) + index * ctypes.sizeof(c_uint16))


def communicator_on(gpu: Hip | Cuda) -> Any:
    info, stream, comm = MPI.Info.Create(), c_int(), MPI.Intracomm()
    info.Set("type", gpu.stream_type)
    call(library.MPIX_Info_set_hex, handle(info), b"value", byref(gpu.stream), ctypes.sizeof(gpu.stream))
    call(library.MPIX_Stream_create, handle(info), byref(stream))
    info.Free()
    call(library.MPIX_Stream_comm_create, handle(world), stream, c_void_p(MPI._addressof(comm)))
    call(library.MPIX_Stream_free, byref(stream))  # the communicator keeps it
    return comm


def train(gpu: Hip | Cuda, inputs: Any, targets: Any, weights: Any) -> None:
    comm, half = communicator_on(gpu), Half()
    call(library.gpu_tuned_half_create, BFLOAT16, byref(half))
    host = ctypes.cast(gpu.host, ctypes.POINTER(c_uint16))
    size = BUCKET * ctypes.sizeof(c_uint16)

    for _ in range(STEPS):
        errors = inputs @ weights - targets
        for first in range(0, FEATURES, BUCKET):
            for index, gradient in enumerate(errors @ inputs[:, first:first + BUCKET] / SAMPLES, first):
                host[index] = library.gpu_tuned_half_from_float(BFLOAT16, gradient)
            gpu.copy(at(gpu.device, first), at(gpu.host, first), size)
            call(library.MPIX_Allreduce_enqueue, IN_PLACE, at(gpu.device, first), BUCKET,
                 c_void_p(half.datatype), c_void_p(half.sum), handle(comm))
            gpu.copy(at(gpu.host, first), at(gpu.device, first), size)
        gpu.wait()  # the only wait of the step
        sums = np.array([library.gpu_tuned_half_to_float(BFLOAT16, bits) for bits in host[:FEATURES]])
        weights -= LEARNING_RATE * sums / world.size

    comm.Free()
    library.gpu_tuned_half_free(byref(half))


def mean_loss(inputs: Any, targets: Any, weights: Any) -> float:
    total = np.array([np.mean((inputs @ weights - targets) ** 2)])
    world.Allreduce(MPI.IN_PLACE, total)
    return float(total[0] / world.size)


def main() -> int:
    parser = argparse.ArgumentParser(description="Train a linear model with stream-ordered sums.")
    parser.add_argument("runtime", choices=["hip", "cuda"], nargs="?", default="hip")
    runtime = parser.parse_args().runtime
    node = world.Split_type(MPI.COMM_TYPE_SHARED)
    size = FEATURES * ctypes.sizeof(c_uint16)
    gpu: Hip | Cuda = Hip(node.rank, size) if runtime == "hip" else Cuda(node.rank, size)
    node.Free()

    # Each rank has its own samples, whose targets come from weights that all have in common.
    inputs = np.random.default_rng(world.rank + 1).normal(size=(SAMPLES, FEATURES))
    targets = inputs @ np.random.default_rng(0).normal(size=FEATURES)
    weights = np.zeros(FEATURES)
    before = mean_loss(inputs, targets, weights)
    train(gpu, inputs, targets, weights)
    after = mean_loss(inputs, targets, weights)
    same = len(set(world.allgather(weights.tobytes()))) == 1

    if world.rank == 0:
        print(f"{world.size} ranks: the loss went from {before:.3g} to {after:.3g}, and the weights",
              "are the same on all" if same else "DIFFER")
    MPI.Finalize()  # first, because releasing CUDA's context also destroys what MPI has in it
    gpu.close()
    return 0 if after < before / 100 and same else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, RuntimeError) as error:
        print(f"train.py: {error}", file=sys.stderr)
        world.Abort(1)  # or the other ranks would wait for this one
