// Solves Poisson's equation on a square grid by conjugate gradients, with every vector on the GPU.
// Each rank has a band of rows. Halos and dot products go to MPI as device pointers, and an
// iteration copies one number to the host, to decide whether to stop. Rank 0 then solves the whole
// problem with plain loops, and compares.
//
//     hipcc -std=c++20 --genco cg_kernels.hip -o cg.hipfb
//     mpicxx -std=c++20 -D__HIP_PLATFORM_AMD__ cg.cpp -lamdhip64 -o cg
//     mpirun -n 4 cg [SIDE]
//
// The program loads its kernels from cg.hipfb, which must be beside it.
#include <hip/hip_runtime_api.h>
#include <mpi.h>
#include <mpi_gpu_tuned.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "cg_kernels.hpp"

namespace {

constexpr int default_side = 64;
constexpr int largest_side = 4096;
constexpr double tolerance = 1e-10;  // of the residual's norm, relative to that of b

using Vector = std::vector<double>;

struct Solution {
    Vector x;
    int iterations = 0;
};

// Without rounding, conjugate gradients take at most one iteration for each unknown.
bool goes_on(double r_r, double b_b, int iterations, int side) {
    return r_r > tolerance * tolerance * b_b && iterations < 2 * side * side;
}

// The host version, which uses neither MPI nor the kernels.

Vector right_hand_side(int side) {
    std::mt19937 generator(0);  // NOLINT(bugprone-random-generator-seed): the same on all ranks
    std::uniform_real_distribution<double> uniform(-1, 1);
    Vector b(static_cast<size_t>(side) * side);
    std::ranges::generate(b, [&] { return uniform(generator); });
    return b;
}

double dot(const Vector& x, const Vector& y) {
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

// x + factor y
Vector add(Vector x, double factor, const Vector& y) {
    for (size_t i = 0; i < x.size(); ++i) {
        x[i] += factor * y[i];
    }
    return x;
}

Vector multiply(const Vector& x, int side) {
    const auto at = [&](int row, int column) {
        const bool inside = row >= 0 && row < side && column >= 0 && column < side;
        return inside ? x[row * side + column] : 0.0;
    };
    Vector product(x.size());
    for (int row = 0; row < side; ++row) {
        for (int column = 0; column < side; ++column) {
            product[row * side + column] = 4 * at(row, column) - at(row, column - 1) -
                                           at(row, column + 1) - at(row - 1, column) -
                                           at(row + 1, column);
        }
    }
    return product;
}

Solution solve_on_host(const Vector& b, int side) {
    Vector x(b.size());
    Vector r = b;
    Vector p = b;
    const double b_b = dot(b, b);
    int iterations = 0;
    for (double r_r = b_b; goes_on(r_r, b_b, iterations, side); ++iterations) {
        const Vector q = multiply(p, side);
        const double alpha = r_r / dot(p, q);
        x = add(x, alpha, p);
        r = add(r, -alpha, q);
        const double old_r_r = std::exchange(r_r, dot(r, r));
        p = add(r, r_r / old_r_r, p);
    }
    return {x, iterations};
}

// The GPU version.

void fail(const std::string& reason) {
    std::fprintf(stderr, "cg: %s\n", reason.c_str());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void check(hipError_t status) {
    if (status != hipSuccess) {
        fail(hipGetErrorString(status));
    }
}

// One rank's rows of the grid.
struct Band {
    Band(int side, int rank, int ranks)
        : side(side),
          first(side * rank / ranks * side),
          count(side * (rank + 1) / ranks * side - first),
          above(rank > 0 ? rank - 1 : MPI_PROC_NULL),
          below(rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL) {}

    int side;
    int first, count;  // unknowns
    int above, below;  // ranks
};

// A kernel, by its name in the module. It runs on the default stream.
template <class Arguments>
class Kernel {
public:
    Kernel(hipModule_t module, const char* name) {
        check(hipModuleGetFunction(&function_, module, name));
    }

    void operator()(int threads, Arguments arguments) const {
        constexpr int block = 256;
        void* parameters[] = {&arguments};
        check(hipModuleLaunchKernel(function_, (threads + block - 1) / block, 1, 1, block, 1, 1, 0,
                                    nullptr, parameters, nullptr));
    }

private:
    hipFunction_t function_ = nullptr;
};

class GpuSolver {
public:
    GpuSolver(const Band& band, hipModule_t module) : band_(band), module_(module) {}
    GpuSolver(const GpuSolver&) = delete;
    GpuSolver& operator=(const GpuSolver&) = delete;
    ~GpuSolver() {
        for (double* allocation : allocations_) {
            (void)hipFree(allocation);
        }
    }

    // Takes and returns this rank's band.
    Solution solve(const double* b) {
        const int count = band_.count;
        double* x = zeros(count);
        double* r = zeros(count);
        double* q = zeros(count);
        double* p = zeros(count + 2 * band_.side) + band_.side;  // between its two halos
        double* p_q = zeros(1);
        double* r_r = zeros(1);
        double* old_r_r = zeros(1);
        check(hipMemcpy(r, b, count * sizeof *b, hipMemcpyHostToDevice));
        check(hipMemcpy(p, b, count * sizeof *b, hipMemcpyHostToDevice));

        dot(r_r, r, r);
        const double b_b = to_host(r_r, 1)[0];
        int iterations = 0;
        for (; goes_on(to_host(r_r, 1)[0], b_b, iterations, band_.side); ++iterations) {
            exchange_halos(p);
            multiply_(count, {q, p, count, band_.side});
            dot(p_q, p, q);
            add_scaled_(count, {x, p, r_r, p_q, count});
            subtract_scaled_(count, {r, q, r_r, p_q, count});
            std::swap(r_r, old_r_r);
            dot(r_r, r, r);
            scale_and_add_(count, {p, r, r_r, old_r_r, count});
        }
        return {to_host(x, count), iterations};
    }

private:
    // At the edge of the grid the neighbour is MPI_PROC_NULL, and the halo stays zero.
    void exchange_halos(double* p) const {
        const int side = band_.side;
        double* end = p + band_.count;
        MPI_Request requests[4];
        wait_for_kernels();
        MPI_Irecv(p - side, side, MPI_DOUBLE, band_.above, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(end, side, MPI_DOUBLE, band_.below, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(p, side, MPI_DOUBLE, band_.above, 0, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(end - side, side, MPI_DOUBLE, band_.below, 0, MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }

    void dot(double* result, double* x, double* y) const {
        const cg::Dot arguments{result, partial_, x, y, band_.count};
        start_dot_(cg::partial_sums, arguments);
        finish_dot_(1, arguments);
        wait_for_kernels();
        MPI_Allreduce(MPI_IN_PLACE, result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }

    // Other GPU-aware MPI libraries do not wait for the default stream.
    static void wait_for_kernels() { check(hipStreamSynchronize(nullptr)); }

    double* zeros(int count) {
        double*& allocation = allocations_.emplace_back();
        check(hipMalloc(&allocation, count * sizeof(double)));
        check(hipMemset(allocation, 0, count * sizeof(double)));
        return allocation;
    }

    static Vector to_host(const double* device, int count) {
        Vector host(count);
        check(hipMemcpy(host.data(), device, count * sizeof *device, hipMemcpyDeviceToHost));
        return host;
    }

    Band band_;
    hipModule_t module_;
    Kernel<cg::Multiply> multiply_{module_, "cg_multiply"};
    Kernel<cg::Dot> start_dot_{module_, "cg_start_dot"};
    Kernel<cg::Dot> finish_dot_{module_, "cg_finish_dot"};
    Kernel<cg::Update> add_scaled_{module_, "cg_add_scaled"};
    Kernel<cg::Update> subtract_scaled_{module_, "cg_subtract_scaled"};
    Kernel<cg::Update> scale_and_add_{module_, "cg_scale_and_add"};
    std::vector<double*> allocations_;
    double* partial_ = zeros(cg::partial_sums);
};

void choose_gpu() {
    MPI_Comm node = MPI_COMM_NULL;
    int local_rank = 0;
    int gpus = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    check(hipGetDeviceCount(&gpus));
    check(hipSetDevice(local_rank % gpus));
}

std::string read_kernels() {
    const auto path = std::filesystem::canonical("/proc/self/exe").replace_filename("cg.hipfb");
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        fail("cannot read " + path.string());
    }
    return {std::istreambuf_iterator<char>(file), {}};
}

// Rank 0 gets the whole solution.
Solution solve_on_gpus(const Vector& b, int side, int rank, int ranks) {
    choose_gpu();
    const std::string kernels = read_kernels();
    hipModule_t module = nullptr;
    check(hipModuleLoadData(&module, kernels.data()));
    const Band band(side, rank, ranks);
    const Solution mine = GpuSolver(band, module).solve(&b[band.first]);
    check(hipModuleUnload(module));

    std::vector<int> firsts;
    std::vector<int> counts;
    for (int other = 0; other < ranks; ++other) {
        const Band theirs(side, other, ranks);
        firsts.push_back(theirs.first);
        counts.push_back(theirs.count);
    }
    Vector x(b.size());
    MPI_Gatherv(mine.x.data(), band.count, MPI_DOUBLE, x.data(), counts.data(), firsts.data(),
                MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return {x, mine.iterations};
}

double relative_distance(const Vector& x, const Vector& reference) {
    const Vector difference = add(x, -1, reference);
    return std::sqrt(dot(difference, difference) / dot(reference, reference));
}

// The residual is computed anew from x, since the solver's own r would shrink even with bad halos.
bool matches_host(const Solution& gpu, const Vector& b, int side) {
    const Solution host = solve_on_host(b, side);
    const double residual = relative_distance(multiply(gpu.x, side), b);
    const double distance = relative_distance(gpu.x, host.x);
    // The two versions sum in different orders, so their last bits differ.
    const bool matches = residual < 10 * tolerance && distance < 10 * tolerance;
    std::printf("%d x %d unknowns: %d iterations on the GPUs and %d on the host, residual %.1e\n",
                side, side, gpu.iterations, host.iterations, residual);
    std::printf("the solutions %s: relative difference %.1e\n", matches ? "match" : "DO NOT MATCH",
                distance);
    return matches;
}

// Returns the reason, or null. All ranks come to the same answer.
const char* why_not_run(long side, int ranks) {
    int supported = gpu_tuned_query_gpu_support();
    MPI_Allreduce(MPI_IN_PLACE, &supported, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (supported == 0) {
        return "coll/gpu_tuned is not in use, so MPI may not take GPU buffers";
    }
    if (side < ranks || side > largest_side) {
        return "SIDE must be at least the number of ranks, and at most 4096";
    }
    return nullptr;
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it ends the job
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const long wanted = argc > 1 ? std::strtol(argv[1], nullptr, 10) : default_side;
    if (const char* reason = why_not_run(wanted, ranks)) {
        if (rank == 0) {
            std::fprintf(stderr, "cg: %s\n", reason);
        }
        MPI_Finalize();
        return EXIT_FAILURE;
    }

    const int side = static_cast<int>(wanted);
    const Vector b = right_hand_side(side);
    const Solution solution = solve_on_gpus(b, side, rank, ranks);
    const bool right = rank != 0 || matches_host(solution, b, side);
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
