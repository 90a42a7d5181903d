// random_traffic stock|host|gpus FIRST LAST PREFIX
// Runs the random point-to-point programs of those seeds. Each rank writes what came of its
// operations to PREFIX.RANK, which must be the same in all three modes.
#include <cstdio>
#include <fstream>
#include <memory>
#include <string_view>

#include "mpi_job/failure.hpp"
#include "mpi_job/tool_interface.hpp"
#include "p2p_random/player.hpp"
#include "support/gpu.hpp"

namespace gpu_tuned::test {
namespace {

using namespace job;

constexpr unsigned seconds_before_a_call_has_hung = 30;

// The counters must have risen by just the sends and receives on GPU memory.
class Served {
public:
    void check_after_pass(const Player& player) {
        check("device_sends", sends_ += player.count_on_gpu(Kind::send));
        check("device_receives", receives_ += player.count_on_gpu(Kind::receive));
    }

private:
    static void check(const char* counter, unsigned long long wanted) {
        const unsigned long long found = read_counter(counter);
        expect(found == wanted, "{} is {}, not {}", counter, found, wanted);
    }

    unsigned long long sends_ = read_counter("device_sends");
    unsigned long long receives_ = read_counter("device_receives");
};

void run_job(std::string_view mode, std::uint64_t first, std::uint64_t last, const char* prefix) {
    const Session session(MPI_THREAD_SINGLE, seconds_before_a_call_has_hung);
    expect(has_counter("device_sends") == (mode != "stock"),
           "the component is not as it should be in this job");
    expect(world_size() > 1, "the programs need two ranks");
    if (mode == "gpus") {
        gpu::load();
        gpu_runtime().select(world_rank() % gpu_runtime().gpu_count());
    }
    std::ofstream transcript(fmt::format("{}.{}", prefix, world_rank()));
    const Communicators comms;
    const auto served = mode == "stock" ? nullptr : std::make_unique<Served>();
    for (std::uint64_t seed = first; seed <= last; ++seed) {
        const Program program = draw_program(seed, world_size());
        Player player(program, comms, mode == "gpus");
        for (int pass = 0; pass < program.passes; ++pass) {
            player.play(pass, transcript);
            if (served) {
                served->check_after_pass(player);
            }
        }
    }
    expect(transcript.good(), "cannot write {}.{}", prefix, world_rank());
}

}  // namespace
}  // namespace gpu_tuned::test

int main(int argc, char** argv) {
    const std::string_view mode = argc == 5 ? argv[1] : "";
    if (mode != "stock" && mode != "host" && mode != "gpus") {
        std::fputs("usage: random_traffic stock|host|gpus FIRST LAST PREFIX\n", stderr);
        return 2;
    }
    gpu_tuned::test::run_job(mode, std::stoull(argv[2]), std::stoull(argv[3]), argv[4]);
    return 0;
}
