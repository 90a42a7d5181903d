// Sends and receives on device buffers, from each rank to the next.
#include <algorithm>

#include "commands/selftest/parts.hpp"
#include "mpi_job/tool_interface.hpp"
#include "verify/buffer.hpp"
#include "verify/random.hpp"

namespace gpu_tuned::selftest {
namespace {

using namespace job;

constexpr int tag = 7;
constexpr std::size_t unit_bytes = 12 * sizeof(int);  // whole elements of every type here

struct End {
    Memory memory;
    Type type;

    [[nodiscard]] Block block_of(std::size_t bytes) const {
        return {type, static_cast<int>(bytes / type->size)};
    }
    [[nodiscard]] std::string describe() const {
        return fmt::format("{} in {} memory", type->name, name_of(memory));
    }
};

struct Message {
    End send;
    End receive;
    std::size_t bytes;
    Form form;

    [[nodiscard]] std::string describe() const {
        return fmt::format("{} send of {} bytes, from {} to {}", name_of(form), bytes,
                           send.describe(), receive.describe());
    }
};

class RingShift {
public:
    explicit RingShift(const Message& message)
        : message_(message),
          sent_(message.send.block_of(message.bytes)),
          received_(message.receive.block_of(message.bytes)),
          input_(message.send.memory, {sent_}, 0),
          output_(message.receive.memory, {received_}, 0) {
        if (message.form == Form::persistent) {
            MPI_Send_init(input_.address(), sent_.count, sent_.type->handle, next_, tag,
                          MPI_COMM_WORLD, &send_);
            MPI_Recv_init(output_.address(), received_.count, received_.type->handle, previous_,
                          tag, MPI_COMM_WORLD, &receive_);
        }
    }
    RingShift(const RingShift&) = delete;
    RingShift& operator=(const RingShift&) = delete;
    ~RingShift() {
        if (message_.form == Form::persistent) {
            MPI_Request_free(&send_);
            MPI_Request_free(&receive_);
        }
    }

    // With new data. Returns what is wrong, or "". The input must either be unchanged afterwards,
    // or be free as soon as the send has ended.
    std::string run(bool overwrites_input) {
        const std::uint64_t seed = world().next_seed();
        const Bytes mine = data_of(world().rank(), seed);
        input_.store({mine});
        output_.store({});
        MPI_Status status{};
        const DeviceMessages served = device_messages_during([&] {
            shift(status, [&] {
                if (overwrites_input) {
                    input_.store({});
                }
            });
        });
        for (const std::string& fault :
             {fault_in(output_, data_of(previous_, seed), "the result"),
              overwrites_input ? "" : fault_in(input_, mine, "the input"), fault_in(status),
              fault_in(served)}) {
            if (!fault.empty()) {
                return fault;
            }
        }
        return {};
    }

private:
    [[nodiscard]] Bytes data_of(int sender, std::uint64_t seed) const {
        Random random{seed, static_cast<std::uint64_t>(sender)};
        Bytes data(message_.bytes);
        std::ranges::generate(data, [&] { return static_cast<std::byte>(random.next()); });
        return data;
    }

    void shift(MPI_Status& status, const std::function<void()>& after_send) {
        if (message_.form == Form::blocking) {
            return shift_blocking(status, after_send);
        }
        if (message_.form == Form::persistent) {
            MPI_Start(&receive_);
            MPI_Start(&send_);
        } else {
            MPI_Irecv(output_.address(), received_.count, received_.type->handle, previous_, tag,
                      MPI_COMM_WORLD, &receive_);
            MPI_Isend(input_.address(), sent_.count, sent_.type->handle, next_, tag, MPI_COMM_WORLD,
                      &send_);
        }
        MPI_Wait(&send_, MPI_STATUS_IGNORE);
        after_send();
        MPI_Wait(&receive_, &status);
    }

    // If all ranks sent first, they might wait for each other.
    void shift_blocking(MPI_Status& status, const std::function<void()>& after_send) {
        for (const int parity : {0, 1}) {
            if (world().rank() % 2 == parity) {
                MPI_Send(input_.address(), sent_.count, sent_.type->handle, next_, tag,
                         MPI_COMM_WORLD);
                after_send();
            } else {
                MPI_Recv(output_.address(), received_.count, received_.type->handle, previous_, tag,
                         MPI_COMM_WORLD, &status);
            }
        }
    }

    static std::string fault_in(const Buffer& buffer, const Bytes& wanted, const char* name) {
        const auto [contents, damage] = buffer.load();
        if (const std::ptrdiff_t byte = first_difference(wanted, contents.front()); byte >= 0) {
            return fmt::format("{} is wrong at packed byte {}", name, byte);
        }
        return damage.empty() ? "" : fmt::format("around {}, {}", name, damage);
    }

    [[nodiscard]] std::string fault_in(const MPI_Status& status) const {
        int count = 0;
        MPI_Get_count(&status, received_.type->handle, &count);
        return count == received_.count && status.MPI_SOURCE == previous_ && status.MPI_TAG == tag
                   ? ""
                   : fmt::format("the status has count {}, source {} and tag {}", count,
                                 status.MPI_SOURCE, status.MPI_TAG);
    }

    [[nodiscard]] std::string fault_in(const DeviceMessages& served) const {
        if (uses_gpu_aware_pml()) {
            return {};
        }
        if (message_.send.memory == Memory::device && served.sends == 0) {
            return "gpu_tuned did not serve the send";
        }
        return message_.receive.memory == Memory::device && served.receives == 0
                   ? "gpu_tuned did not serve the receive"
                   : "";
    }

    const Message& message_;
    int next_ = (world().rank() + 1) % world().size();
    int previous_ = (world().rank() + world().size() - 1) % world().size();
    Block sent_;
    Block received_;
    Buffer input_;
    Buffer output_;
    MPI_Request send_ = MPI_REQUEST_NULL;
    MPI_Request receive_ = MPI_REQUEST_NULL;
};

void check(TestRunner& runner, const Message& message) {
    if (!runner.has_time_for_case()) {
        return;
    }
    now_testing(message.describe());
    RingShift shift(message);
    const std::string first = shift.run(false);
    const std::string second = shift.run(true);
    const std::string& fault = first.empty() ? second : first;
    runner.results.record(
        fault.empty() ? ""
                      : fmt::format("{}; rank {}: {}", message.describe(), world().rank(), fault),
        "");
}

// The longest takes many fragments, even from a host buffer, and leaves a short last one.
std::array<std::size_t, 3> sizes_up_to(std::size_t max_bytes) {
    const auto whole = [](std::size_t bytes) { return bytes / unit_bytes * unit_bytes; };
    return {unit_bytes, whole(std::min<std::size_t>(max_bytes / 4, 64 << 10)),
            whole(std::min<std::size_t>(max_bytes, 17 << 20))};
}

}  // namespace

void check_point_to_point(TestRunner& runner) {
    using enum Memory;
    const Type plain = predefined(MPI_INT, sizeof(int));
    const Type threes = strided(4, 3, 5, plain);
    const Type fours = strided(3, 4, 7, plain);
    for (const auto& [send_type, receive_type] :
         {std::pair{plain, plain}, {threes, plain}, {plain, fours}, {threes, fours}}) {
        for (const auto& [from, to] : {std::pair{device, device}, {host, device}, {device, host}}) {
            for (const Form form : all_forms) {
                for (const std::size_t bytes : sizes_up_to(runner.settings.max_bytes)) {
                    check(runner, {{from, send_type}, {to, receive_type}, bytes, form});
                }
            }
        }
    }
}

}  // namespace gpu_tuned::selftest
