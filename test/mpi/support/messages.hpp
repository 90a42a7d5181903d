// Buffers for point-to-point messages, whose contents follow from a seed.
#pragma once

#include "support/gpu.hpp"
#include "support/sums.hpp"

namespace gpu_tuned::test {

inline constexpr std::size_t placeholder_bytes = 251;
inline constexpr std::array<std::size_t, 4> bytes_of_each_way{8, placeholder_bytes, 100'000,
                                                              5 * mebibyte};

inline Bytes pattern(std::size_t bytes, std::size_t seed) {
    Bytes result(bytes);
    for (std::size_t i = 0; i < bytes; ++i) {
        result[i] = static_cast<std::byte>((i + seed * 7919) * 0x9e3779b97f4a7c15U >> 56);
    }
    return result;
}

class Message {
public:
    Message(Memory memory, std::size_t bytes, std::size_t seed = 0)
        : bytes_(bytes), allocation_(memory, bytes) {
        fill(seed);
    }

    [[nodiscard]] std::byte* data() const { return allocation_.data(); }
    [[nodiscard]] int count() const { return static_cast<int>(bytes_); }
    [[nodiscard]] Bytes read() const { return allocation_.read<std::byte>(0, bytes_); }

    void fill(std::size_t seed) { allocation_.write(0, pattern(bytes_, seed)); }
    void expect_seed(std::size_t seed) const {
        expect(read() == pattern(bytes_, seed), "the {} bytes of message {} are wrong", bytes_,
               seed);
    }

    [[nodiscard]] MPI_Request isend(int peer, int tag = 0, MPI_Comm comm = MPI_COMM_WORLD) const {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Isend(data(), count(), MPI_BYTE, peer, tag, comm, &request);
        return request;
    }
    [[nodiscard]] MPI_Request irecv(int peer, int tag = 0, MPI_Comm comm = MPI_COMM_WORLD) const {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(data(), count(), MPI_BYTE, peer, tag, comm, &request);
        return request;
    }

private:
    std::size_t bytes_;
    Allocation allocation_;
};

inline int next_rank() { return (world().rank() + 1) % world().size(); }
inline int previous_rank() { return (world().rank() + world().size() - 1) % world().size(); }

inline void wait_for(std::vector<MPI_Request> requests) {
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

inline int class_of(int code) {
    int result = 0;
    MPI_Error_class(code, &result);
    return result;
}

// The component serves that many sends and receives on this rank's GPU memory.
inline void expect_messages(unsigned long long sends, unsigned long long receives,
                            const std::function<void()>& action) {
    const auto sent = read_counter("device_sends");
    const auto received = read_counter("device_receives");
    action();
    const auto found =
        std::pair(read_counter("device_sends") - sent, read_counter("device_receives") - received);
    expect(found == std::pair(sends, receives), "it served {} sends and {} receives, not {} and {}",
           found.first, found.second, sends, receives);
}

inline unsigned long long one_if_on_gpu(Memory memory) {
    return memory == Memory::host || memory == Memory::pinned ? 0 : 1;
}

// Each rank sends to the next. It resets the simulator's counts first.
inline Traffic check_shift(Memory from, Memory to, std::size_t bytes,
                           MPI_Comm comm = MPI_COMM_WORLD) {
    now_testing(fmt::format("{} bytes from {} to {} memory", bytes, name_of(from), name_of(to)));
    static std::size_t round = 0;
    ++round;
    const Message sent(from, bytes, 100 * round + world().rank());
    const Message received(to, bytes);
    gpu::reset_counts();
    expect_messages(one_if_on_gpu(from), one_if_on_gpu(to), [&] {
        wait_for({received.irecv(previous_rank(), 0, comm), sent.isend(next_rank(), 0, comm)});
    });
    const Traffic mine{gpu::bytes_through_host(), gpu::count("bytes_between_devices"),
                       gpu::count("bytes_within_device")};
    received.expect_seed(100 * round + previous_rank());
    return {total_of_all_ranks(mine.through_host), total_of_all_ranks(mine.between_gpus),
            total_of_all_ranks(mine.within_gpus)};
}

}  // namespace gpu_tuned::test
