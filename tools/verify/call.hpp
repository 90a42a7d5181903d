// One call of any collective, in any call form.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/call_form.hpp"
#include "common/collective.hpp"
#include "verify/operation.hpp"

namespace gpu_tuned::job {

// The last two need a communicator with a stream. In a graph, an enqueued call is replayed.
enum class Form : std::uint8_t { blocking, nonblocking, persistent, enqueued, graph };

// Of MPI's own.
inline constexpr std::array all_forms{Form::blocking, Form::nonblocking, Form::persistent};
inline constexpr std::array stream_forms{Form::enqueued, Form::graph};
inline constexpr std::array form_names{call_form_names[0], call_form_names[1], call_form_names[2],
                                       "enqueued", "graph"};

constexpr std::string_view name_of(Form form) { return form_names[static_cast<std::size_t>(form)]; }
constexpr bool is_on_stream(Form form) { return form >= Form::enqueued; }

// Those that have such forms.
inline constexpr std::array stream_collectives{
    Collective::allgather,      Collective::allgatherv,
    Collective::allreduce,      Collective::alltoall,
    Collective::bcast,          Collective::reduce,
    Collective::reduce_scatter, Collective::reduce_scatter_block};

// How this rank presents one of its buffers. Ranks need not agree.
struct Side {
    Memory memory = Memory::host;
    Type type = nullptr;     // null: the operation's. Reductions have no other
    bool at_bottom = false;  // MPI_BOTTOM, with the address in the datatype
    bool scattered = false;  // blocks with displacements lie out of order and with gaps
    std::ptrdiff_t misalignment = 0;
};

struct Call {
    Collective collective = Collective::allreduce;
    // In elements of the operation's type: the vector, or one rank's block.
    std::size_t count = 1;
    Form form = Form::blocking;
    int root = 0;
    bool in_place = false;  // where MPI allows it
    // A collective that only moves data takes its elements from here too.
    Operation operation = predefined_operation(MPI_SUM, MPI_INT);
    // Replaces `count` where blocks may differ. Without pairs of ranks, both are the block's owner.
    std::function<std::size_t(int from, int to)> uneven_count = nullptr;
    Side send = {};
    Side receive = {};
    // Open MPI may start collectives of its own meanwhile, which the counters include.
    bool among_internal_calls = false;
    bool may_fail = false;  // the caller learns of it from an error handler

    [[nodiscard]] std::size_t count_of(int from, int to) const;
    [[nodiscard]] std::string describe() const;

    Call& on(Memory memory) {
        send.memory = receive.memory = memory;
        return *this;
    }
};

std::vector<Collective> all_collectives();
bool has_displacements(Collective collective);

}  // namespace gpu_tuned::job
