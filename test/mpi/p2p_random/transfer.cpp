#include "p2p_random/transfer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <string_view>

#include "mpi_job/failure.hpp"

namespace gpu_tuned::test {
namespace {

using namespace job;

template <class Function>
struct Named {
    const char* name;
    Function* call;
};
#define NAMED(function) \
    Named<decltype(function)> { #function, function }

// In the order of Mode.
const std::array blocking_sends{NAMED(MPI_Send), NAMED(MPI_Ssend), NAMED(MPI_Bsend),
                                NAMED(MPI_Rsend)};
const std::array nonblocking_sends{NAMED(MPI_Isend), NAMED(MPI_Issend), NAMED(MPI_Ibsend),
                                   NAMED(MPI_Irsend)};
const std::array persistent_sends{NAMED(MPI_Send_init), NAMED(MPI_Ssend_init),
                                  NAMED(MPI_Bsend_init), NAMED(MPI_Rsend_init)};

constexpr std::byte filler{0xa5};

bool is_on_gpu(Memory memory) { return memory == Memory::device || memory == Memory::managed; }

int peers_in(MPI_Comm comm) {
    int is_inter = 0;
    int peers = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter != 0 ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers);
    return peers;
}

std::size_t digest_of(const Bytes& bytes) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

Transfer::Transfer(const Program& program, int index, MPI_Comm comm, bool has_gpus)
    : program_(program),
      operation_(program.operations.at(index)),
      index_(index),
      comm_(comm),
      has_gpus_(has_gpus),
      memory_(has_gpus ? operation_.memory : Memory::host) {}

Transfer::~Transfer() {
    if (request_ != MPI_REQUEST_NULL) {
        MPI_Request_free(&request_);
    }
}

Bytes Transfer::data_of(int index, std::size_t bytes) const {
    Random random{program_.seed, static_cast<std::uint64_t>(index),
                  static_cast<std::uint64_t>(pass_)};
    Bytes data(bytes + sizeof(std::uint64_t));
    for (std::size_t offset = 0; offset < bytes; offset += sizeof(std::uint64_t)) {
        const std::uint64_t word = random.next();
        std::memcpy(&data[offset], &word, sizeof word);
    }
    data.resize(bytes);
    return data;
}

// pml/ob1 may read all of a long message into a buffer that is too short, and only then report
// the truncation. That is not checked where the component leaves the message to the PML.
int Transfer::bytes_that_ob1_may_write() const {
    constexpr int longest_that_is_not_pulled = 64 << 10;
    if (operation_.fate != Fate::truncated || is_on_gpu(memory_)) {
        return 0;
    }
    const Operation& send = program_.operations.at(operation_.partner);
    const bool is_pulled = has_gpus_ && is_on_gpu(send.memory) && send.mode != Mode::buffered &&
                           send.layout.bytes > longest_that_is_not_pulled;
    return is_pulled ? 0 : send.layout.bytes;
}

void Transfer::prepare(int pass) {
    pass_ = pass;
    source_ = operation_.peer;
    tag_ = operation_.tag;
    const bool is_restart = request_ != MPI_REQUEST_NULL;
    calls_ = is_restart ? " restarted" : "";
    // Above its eager limit, pml/ob1 would send what the attached buffer holds from the first time.
    if (is_restart && operation_.mode == Mode::buffered && !is_on_gpu(memory_) &&
        operation_.layout.bytes > 512) {
        MPI_Request_free(&request_);
    }
    probed_.clear();
    outcome_.clear();
    const Kind kind = operation_.kind;
    const Layout layout = kind == Kind::alltoall
                              ? Layout::of_bytes(operation_.layout.bytes * peers_in(comm_))
                              : operation_.layout;
    if (request_ == MPI_REQUEST_NULL) {
        std::vector blocks{layout.make_block()};
        if (const int bytes = bytes_that_ob1_may_write(); bytes > 0) {
            blocks.push_back({predefined(MPI_BYTE, 1), bytes, blocks.front().type->first_byte});
        }
        buffer_ = std::make_unique<Buffer>(memory_, std::move(blocks), layout.misalignment);
    }
    std::vector<Bytes> contents;
    contents.push_back(kind == Kind::send ? data_of(index_, layout.bytes)
                                          : Bytes(layout.bytes, filler));
    buffer_->store(contents);
    if (kind == Kind::allreduce || kind == Kind::alltoall) {
        input_ = std::make_unique<Buffer>(memory_, std::vector{layout.make_block()}, 0);
        input_->store({data_of(index_, layout.bytes)});
    }
}

void Transfer::note_call(const char* function, int code) {
    calls_ += fmt::format(" {}", function);
    expect(code == MPI_SUCCESS, "{} returned {}", function, code);
}

void Transfer::probe() {
    MPI_Status status{};
    int found = 0;
    int code = MPI_SUCCESS;
    switch (operation_.probe) {
        case Probe::probe:
            note_call("MPI_Probe", MPI_Probe(source_, tag_, comm_, &status));
            break;
        case Probe::mprobe:
            note_call("MPI_Mprobe", MPI_Mprobe(source_, tag_, comm_, &message_, &status));
            break;
        default:
            const bool matches = is_matched(operation_.probe);
            while (found == 0 && code == MPI_SUCCESS) {
                code = matches ? MPI_Improbe(source_, tag_, comm_, &found, &message_, &status)
                               : MPI_Iprobe(source_, tag_, comm_, &found, &status);
            }
            note_call(matches ? "MPI_Improbe" : "MPI_Iprobe", code);
    }
    source_ = status.MPI_SOURCE;
    tag_ = status.MPI_TAG;
    probed_ = describe(status);
    if (operation_.comm != Comm::races) {
        outcome_ = fmt::format("probed {}, ", probed_);
    }
}

int Transfer::call_collective(MPI_Request* request) {
    const void* const in = input_->address();
    void* const out = buffer_->address();
    const int bytes = operation_.layout.bytes;
    if (operation_.kind == Kind::allreduce) {
        return request == nullptr
                   ? MPI_Allreduce(in, out, bytes, MPI_BYTE, MPI_BXOR, comm_)
                   : MPI_Iallreduce(in, out, bytes, MPI_BYTE, MPI_BXOR, comm_, request);
    }
    return request == nullptr
               ? MPI_Alltoall(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, comm_)
               : MPI_Ialltoall(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, comm_, request);
}

void Transfer::run() {
    void* const address = buffer_->address();
    const int count = block().count;
    MPI_Datatype type = block().type->handle;
    MPI_Status status{};
    if (operation_.kind == Kind::send) {
        const auto& [name, send] = blocking_sends.at(static_cast<std::size_t>(operation_.mode));
        note_end(name, send(address, count, type, operation_.peer, tag_, comm_), status);
    } else if (operation_.kind != Kind::receive) {
        note_end("blocking", call_collective(nullptr), status);
    } else if (is_matched(operation_.probe)) {
        note_end("MPI_Mrecv", MPI_Mrecv(address, count, type, &message_, &status), status);
    } else {
        note_end("MPI_Recv", MPI_Recv(address, count, type, source_, tag_, comm_, &status), status);
    }
}

void Transfer::exchange(Transfer& send, Transfer& receive) {
    MPI_Status status{};
    const int code = MPI_Sendrecv(
        send.buffer_->address(), send.block().count, send.block().type->handle,
        send.operation_.peer, send.tag_, receive.buffer_->address(), receive.block().count,
        receive.block().type->handle, receive.source_, receive.tag_, receive.comm_, &status);
    receive.note_end("MPI_Sendrecv", code, status);
    send.note_end("MPI_Sendrecv", MPI_SUCCESS, status);
}

void Transfer::create_request() {
    if (request_ != MPI_REQUEST_NULL) {
        return;
    }
    void* const address = buffer_->address();
    const int count = block().count;
    MPI_Datatype type = block().type->handle;
    const bool is_persistent = operation_.form == Form::persistent;
    if (operation_.kind == Kind::send) {
        const auto& [name, send] = (is_persistent ? persistent_sends : nonblocking_sends)
                                       .at(static_cast<std::size_t>(operation_.mode));
        const int code = send(address, count, type, operation_.peer, tag_, comm_, &request_);
        expect(code == MPI_SUCCESS, "{} returned {}", name, code);
        calls_ =
            calls_.empty() ? fmt::format(" {}", name) : calls_;  // prepare() may fake a restart
    } else if (operation_.kind != Kind::receive) {
        note_call("non-blocking", call_collective(&request_));
    } else if (is_matched(operation_.probe)) {
        note_call("MPI_Imrecv", MPI_Imrecv(address, count, type, &message_, &request_));
    } else {
        const auto [name, receive] = is_persistent ? NAMED(MPI_Recv_init) : NAMED(MPI_Irecv);
        note_call(name, receive(address, count, type, source_, tag_, comm_, &request_));
    }
}

void Transfer::note_start() {
    if (Datatype& type = *block().type; operation_.frees_type_early && type.derived) {
        type.free_handle();
        calls_ += " MPI_Type_free";
    }
    if (operation_.fate == Fate::freed) {
        note_call("MPI_Request_free", MPI_Request_free(&request_));
    }
}

Bytes Transfer::load() const {
    Buffer::Loaded loaded = buffer_->load();
    expect(loaded.damage.empty(), "{}: {}", describe(), loaded.damage);
    return std::move(loaded.contents.front());
}

void Transfer::wait_for_data() {
    const int send = operation_.partner;
    const Bytes wanted = data_of(send, program_.operations.at(send).layout.bytes);
    while (first_difference(wanted, load()) >= 0) {
        // Looking takes far longer than a turn of progress.
        for (int turn = 0, found = 0; turn < 50; ++turn) {
            MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
        }
    }
    outcome_ += fmt::format("data {:x}", digest_of(load()));
}

void Transfer::note_end(const char* function, int code, const MPI_Status& status) {
    int error = MPI_SUCCESS;
    MPI_Error_class(code, &error);
    note_call(function, error == MPI_ERR_TRUNCATE ? MPI_SUCCESS : code);
    const Bytes contents = load();
    if (error == MPI_ERR_TRUNCATE) {
        outcome_ += "truncated";  // the PMLs differ in what they store, and in the status
        return;
    }
    if (operation_.kind == Kind::receive) {
        int is_cancelled = 0;
        MPI_Test_cancelled(&status, &is_cancelled);
        outcome_ += is_cancelled != 0 ? "cancelled, " : describe(status) + ", ";
        // In a race, no other run need have probed for this message.
        expect(operation_.comm != Comm::races || probed_.empty() || probed_ == describe(status),
               "the probe found {}, and the receive {}", probed_, describe(status));
        source_ = status.MPI_SOURCE;
    } else if (operation_.kind == Kind::send) {
        buffer_->store({});
    }
    outcome_ += fmt::format("data {:x}", digest_of(contents));
}

bool Transfer::moves_gpu_data() const {
    return is_on_gpu(memory_) && operation_.layout.bytes > 0 && operation_.peer != MPI_PROC_NULL;
}

std::string Transfer::describe(const MPI_Status& status) const {
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    std::string text =
        fmt::format("source {} tag {} bytes {}", status.MPI_SOURCE, status.MPI_TAG, bytes);
    // The receives of a race differ in their datatypes.
    if (MPI_Datatype type = block().type->handle;
        type != MPI_DATATYPE_NULL && operation_.comm != Comm::races) {
        int count = 0;
        int elements = 0;
        MPI_Get_count(&status, type, &count);
        MPI_Get_elements(&status, type, &elements);
        text += fmt::format(" count {} elements {}", count, elements);
    }
    return text;
}

std::string Transfer::describe() const {
    constexpr std::array kinds{"send", "receive", "allreduce", "alltoall"};
    constexpr std::array comms{"all", "half", "inter", "races"};
    const Operation& own = operation_;
    std::string text = fmt::format(
        "#{} {} on {}, {} in {} memory", index_, kinds.at(static_cast<std::size_t>(own.kind)),
        comms.at(static_cast<std::size_t>(own.comm)), own.layout.describe(), name_of(own.memory));
    if (own.kind == Kind::send || own.kind == Kind::receive) {
        text += fmt::format(", peer {}, tag {}",
                            own.peer == MPI_PROC_NULL    ? "MPI_PROC_NULL"
                            : own.peer == MPI_ANY_SOURCE ? "MPI_ANY_SOURCE"
                                                         : std::to_string(own.peer),
                            own.tag == MPI_ANY_TAG ? "MPI_ANY_TAG" : std::to_string(own.tag));
    }
    if (own.partner >= 0) {
        const int rank = program_.operations.at(own.partner).rank;
        text += fmt::format(", with #{} of {}", own.partner,
                            rank == own.rank ? "itself" : fmt::format("rank {}", rank));
    }
    return text;
}

}  // namespace gpu_tuned::test
