// Trains a linear model by data-parallel gradient descent. Each bucket of gradients is summed in
// bfloat16 on a HIP stream, while the next is being computed.
//
//     mpicxx -std=c++20 -D__HIP_PLATFORM_AMD__ train.cpp -lmpi_gpu_tuned -lamdhip64 -o train
//     mpirun -n 4 train
//
// The simulated GPUs cannot run a program's kernels, so the host computes the gradients, and copies
// on the stream move them. A real program would launch its kernels on that stream instead.
#include <hip/hip_runtime_api.h>
#include <mpi.h>
#include <mpi_gpu_tuned.h>
#include <mpi_gpu_tuned_stream.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

namespace {

constexpr int features = 256;
constexpr int bucket = 64;
constexpr int samples = 1024;  // of each rank
constexpr int steps = 20;
constexpr float learning_rate = 0.5F;

using Vector = std::vector<float>;

void check(hipError_t status) {
    if (status != hipSuccess) {
        std::fprintf(stderr, "HIP: %s\n", hipGetErrorString(status));
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

float dot(const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
}

Vector random_vector(std::mt19937& generator) {
    std::normal_distribution<float> normal;
    Vector numbers(features);
    for (float& number : numbers) {
        number = normal(generator);
    }
    return numbers;
}

// A rank's share of the data. Its targets come from weights that all ranks have in common.
class Shard {
public:
    explicit Shard(int rank) {
        std::mt19937 generator(0);  // NOLINT(bugprone-random-generator-seed): the same on all ranks
        const Vector truth = random_vector(generator);
        generator.seed(rank + 1);
        for (int i = 0; i < samples; ++i) {
            inputs_.push_back(random_vector(generator));
            targets_.push_back(dot(inputs_.back(), truth));
        }
    }

    Vector errors(const Vector& weights) const {
        Vector errors(samples);
        for (int i = 0; i < samples; ++i) {
            errors[i] = dot(inputs_[i], weights) - targets_[i];
        }
        return errors;
    }

    float gradient(const Vector& errors, int feature) const {
        float sum = 0;
        for (int i = 0; i < samples; ++i) {
            sum += errors[i] * inputs_[i][feature];
        }
        return sum / samples;
    }

private:
    std::vector<Vector> inputs_;
    Vector targets_;
};

MPI_Comm communicator_on(hipStream_t gpu_stream) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "type", "hipStream_t");
    MPIX_Info_set_hex(info, "value", &gpu_stream, sizeof(hipStream_t));
    MPIX_Stream stream = MPIX_STREAM_NULL;
    MPIX_Stream_create(info, &stream);
    MPI_Info_free(&info);

    MPI_Comm comm = MPI_COMM_NULL;
    MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm);
    MPIX_Stream_free(&stream);  // the communicator keeps it
    return comm;
}

void train(const Shard& shard, int ranks, Vector& weights) {
    hipStream_t stream = nullptr;
    check(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    MPI_Comm comm = communicator_on(stream);
    gpu_tuned_half half;
    gpu_tuned_half_create(GPU_TUNED_BFLOAT16, &half);
    uint16_t* host = nullptr;  // pinned, so that the copies do not wait
    uint16_t* device = nullptr;
    check(hipHostMalloc(&host, features * sizeof *host));
    check(hipMalloc(&device, features * sizeof *device));

    for (int step = 0; step < steps; ++step) {
        const Vector errors = shard.errors(weights);
        for (int first = 0; first < features; first += bucket) {
            for (int i = first; i < first + bucket; ++i) {
                host[i] = gpu_tuned_half_from_float(GPU_TUNED_BFLOAT16, shard.gradient(errors, i));
            }
            const size_t bytes = bucket * sizeof *host;
            check(
                hipMemcpyAsync(device + first, host + first, bytes, hipMemcpyHostToDevice, stream));
            MPIX_Allreduce_enqueue(MPI_IN_PLACE, device + first, bucket, half.datatype, half.sum,
                                   comm);
            check(
                hipMemcpyAsync(host + first, device + first, bytes, hipMemcpyDeviceToHost, stream));
        }
        check(hipStreamSynchronize(stream));  // the only wait of the step
        for (int i = 0; i < features; ++i) {
            const float sum = gpu_tuned_half_to_float(GPU_TUNED_BFLOAT16, host[i]);
            weights[i] -= learning_rate * sum / static_cast<float>(ranks);
        }
    }

    MPI_Comm_free(&comm);
    gpu_tuned_half_free(&half);
    check(hipFree(device));
    check(hipHostFree(host));
    check(hipStreamDestroy(stream));
}

float mean_loss(const Shard& shard, int ranks, const Vector& weights) {
    const Vector errors = shard.errors(weights);
    float sum = dot(errors, errors) / samples;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    return sum / static_cast<float>(ranks);
}

bool same_on_all_ranks(const Vector& weights) {
    Vector of_rank_0 = weights;
    MPI_Bcast(of_rank_0.data(), features, MPI_FLOAT, 0, MPI_COMM_WORLD);
    int same = weights == of_rank_0 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return same != 0;
}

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

}  // namespace

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    choose_gpu();

    const Shard shard(rank);
    Vector weights(features);
    const float before = mean_loss(shard, ranks, weights);
    train(shard, ranks, weights);
    const float after = mean_loss(shard, ranks, weights);
    const bool same = same_on_all_ranks(weights);

    if (rank == 0) {
        std::printf("%d ranks: the loss went from %.3g to %.3g, and the weights %s\n", ranks,
                    before, after, same ? "are the same on all" : "DIFFER");
    }
    MPI_Finalize();
    return after < before / 100 && same ? EXIT_SUCCESS : EXIT_FAILURE;
}
