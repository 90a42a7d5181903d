// The buffers of a call that is made many times, each time with other data than the last.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verify/arguments.hpp"
#include "verify/communicator.hpp"
#include "verify/oracle.hpp"

namespace gpu_tuned::measure {

constexpr bool lives_on_gpu(job::Memory memory) {
    return memory != job::Memory::host && memory != job::Memory::pinned;
}

// The buffers themselves, or their copies in host memory. For host buffers these are the same.
enum class View : std::uint8_t { direct, staged };

// A send or receive buffer of equal blocks, with a copy in host memory if it lives on a GPU.
class Area {
public:
    Area(job::Memory memory, job::Type type, std::size_t blocks, std::size_t block_elements);

    [[nodiscard]] job::Arguments arguments(View view, bool displaces_in_bytes) const;
    [[nodiscard]] std::byte* block(std::size_t index, View view = View::staged) const;
    void upload() const { upload(0, blocks_); }
    void download() const { download(0, blocks_); }
    void upload(std::size_t first, std::size_t blocks) const;
    void download(std::size_t first, std::size_t blocks) const;

private:
    [[nodiscard]] std::size_t block_bytes() const { return block_elements_ * type_->extent; }

    job::Type type_;
    std::size_t blocks_;
    std::size_t block_elements_;
    std::size_t bytes_;
    job::Allocation host_allocation_;
    std::byte* host_;
    std::optional<job::Allocation> device_;
};

// What the timing of a call needs of its buffers.
class TimedBuffers {
public:
    TimedBuffers() = default;
    TimedBuffers(const TimedBuffers&) = delete;
    TimedBuffers& operator=(const TimedBuffers&) = delete;
    virtual ~TimedBuffers() = default;

    [[nodiscard]] virtual std::string describe() const = 0;
    // About what a run sends to one peer. The same on all ranks, and not 0.
    [[nodiscard]] virtual std::size_t bytes_to_a_peer() const = 0;

    virtual void rewrite() = 0;
    // What is wrong with the result for the latest data; empty for nothing.
    [[nodiscard]] virtual std::string fault() const = 0;
};

// Unlike a TestCase, it keeps only one period of its data, so that rewriting and checking a buffer
// push little else out of the caches.
class Workload final : public TimedBuffers {
public:
    // On all ranks of `comm`, with equal blocks. Sends nothing.
    explicit Workload(job::Call call, const job::Communicator& comm = job::world());

    [[nodiscard]] const job::Call& call() const { return call_; }
    [[nodiscard]] job::Arguments send(View view) const { return arguments_of(send_, view); }
    [[nodiscard]] job::Arguments receive(View view) const { return arguments_of(receive_, view); }

    [[nodiscard]] std::string describe() const override { return call_.describe(); }
    [[nodiscard]] std::size_t bytes_to_a_peer() const override {
        return call_.count * call_.operation.type->size;
    }
    void rewrite() override;
    [[nodiscard]] std::string fault() const override;

    // The copies that a program makes around a call if its MPI cannot take device memory.
    void stage_input() const;
    void unstage_result() const;

private:
    // What a block holds: `elements` elements, of which the first period is given.
    struct Pattern {
        job::Bytes packed;
        job::Bytes laid_out;
        std::size_t elements = 0;
    };
    struct DataSet {
        std::vector<Pattern> sent;
        std::vector<Pattern> before;
        std::vector<Pattern> after;
    };

    [[nodiscard]] DataSet make_data_set(const job::Communicator& comm) const;
    [[nodiscard]] job::Arguments arguments_of(const std::optional<Area>& area, View view) const;
    [[nodiscard]] bool receive_holds_input() const;
    void fill(const Area& area, const std::vector<Pattern>& patterns) const;
    [[nodiscard]] std::optional<std::size_t> first_wrong(const std::byte* block,
                                                         const Pattern& wanted) const;

    job::Call call_;
    std::vector<DataSet> data_sets_;
    std::size_t current_ = 0;
    std::optional<Area> send_;
    std::optional<Area> receive_;
};

}  // namespace gpu_tuned::measure
