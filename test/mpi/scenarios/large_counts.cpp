// Counts and displacements that do not fit an int, on two ranks.
#include <array>

#include "support/messages.hpp"
#include "support/words.hpp"

#if MPI_VERSION >= 4

namespace gpu_tuned::test {
namespace {

using enum Collective;

constexpr std::size_t word_count = (std::size_t{1} << 28) + 1001;
constexpr MPI_Count count = word_count * sizeof(Word);  // of bytes

// The two ranks' words differ in high bits too, so that an XOR keeps each word's place.
auto words_from(int rank) { return words_of(rank, rank * word_count); }

Word xor_of_both(std::size_t index) { return words_from(0)(index) ^ words_from(1)(index); }

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void xor_bytes(void* in, void* inout, MPI_Count* length, MPI_Datatype* /*type*/) {
    for (MPI_Count i = 0; i < *length; ++i) {
        static_cast<std::byte*>(inout)[i] ^= static_cast<const std::byte*>(in)[i];
    }
}

SCENARIO(one_count_is_beyond_2_31) {
    Words words(word_count);
    void* const data = words.data();
    const auto from_own_words = [&](Collective collective, const std::function<void()>& call) {
        now_testing(std::string(name_of(collective)));
        words.fill(0, word_count, words_from(world().rank()));
        expect_served(collective, 1, call);
    };
    MPI_Request request = MPI_REQUEST_NULL;

    // What is left of the large count in 32 bits must not pass for a repeat of it.
    MPI_Bcast_c(data, count & INT_MAX, MPI_BYTE, 1, MPI_COMM_WORLD);
    from_own_words(bcast, [&] { MPI_Bcast_c(data, count, MPI_BYTE, 1, MPI_COMM_WORLD); });
    words.check(0, word_count, words_from(1));

    from_own_words(allreduce, [&] {
        MPI_Allreduce_init_c(MPI_IN_PLACE, data, count, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD,
                             MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    });
    words.check(0, word_count, xor_of_both);

    MPI_Op op = MPI_OP_NULL;
    MPI_Op_create_c(xor_bytes, 1, &op);
    from_own_words(allreduce, [&] {
        MPI_Iallreduce_c(MPI_IN_PLACE, data, count, MPI_BYTE, op, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    words.check(0, word_count, xor_of_both);
    MPI_Op_free(&op);

    // Rank 0 has all but the last word.
    const std::array<MPI_Count, 2> counts{count - sizeof(Word), sizeof(Word)};
    const std::array<MPI_Aint, 2> displacements{0, counts[0]};
    from_own_words(allgatherv, [&] {
        MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data, counts.data(),
                         displacements.data(), MPI_BYTE, MPI_COMM_WORLD);
    });
    words.check(0, word_count, [](std::size_t index) {
        return words_from(index + 1 < word_count ? 0 : 1)(index);
    });
}

// With libmpi_gpu_tuned, in device memory.
SCENARIO(one_message_is_beyond_2_31) {
    const int rank = world().rank();
    Words words(word_count);
    words.fill(0, word_count, words_from(rank));
    MPI_Status status;
    expect_messages(1, 1, [&] {
        MPI_Sendrecv_replace_c(words.data(), count, MPI_BYTE, 1 - rank, 0, 1 - rank, 0,
                               MPI_COMM_WORLD, &status);
    });
    MPI_Count received = 0;
    MPI_Get_count_c(&status, MPI_BYTE, &received);
    expect(received == count, "{} bytes arrived", received);
    words.check(0, word_count, words_from(1 - rank));

    Words last(1);
    MPI_Count position = count - MPI_Count{sizeof(Word)};
    MPI_Unpack_c(words.data(), count, &position, last.data(), sizeof(Word), MPI_BYTE,
                 MPI_COMM_WORLD);
    expect(position == count, "MPI_Unpack_c ended at {}", position);
    last.check(0, 1, [&](std::size_t) { return words_from(1 - rank)(word_count - 1); });
}

}  // namespace
}  // namespace gpu_tuned::test

#endif
