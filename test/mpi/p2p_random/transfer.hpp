// An operation of this rank as it runs: its buffer, its request and what came of it.
#pragma once

#include <memory>
#include <string>

#include "p2p_random/program.hpp"

namespace gpu_tuned::test {

class Transfer {
public:
    // Without `has_gpus`, its buffer is host memory whatever the program says.
    Transfer(const Program& program, int index, MPI_Comm comm, bool has_gpus);
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;
    ~Transfer();

    // Fills the buffer. A persistent request that has survived the last pass keeps its own.
    void prepare(int pass);

    void probe();
    // These two and exchange() make the blocking call, and note its end.
    void run();
    static void exchange(Transfer& send, Transfer& receive);
    // A persistent request is only made, if need be. Its start is the caller's.
    void create_request();
    // Frees what the program frees early.
    void note_start();
    // For a receive whose request was freed.
    void wait_for_data();
    // Looks at the buffer at once, and overwrites that of a send, which may not be read any more.
    void note_end(const char* function, int code, const MPI_Status& status);

    [[nodiscard]] const Operation& operation() const { return operation_; }
    [[nodiscard]] MPI_Request& request() { return request_; }
    [[nodiscard]] bool moves_gpu_data() const;
    [[nodiscard]] int source() const { return source_; }
    [[nodiscard]] std::string describe() const;
    // The MPI functions of this pass.
    [[nodiscard]] const std::string& calls() const { return calls_; }
    // All that MPI defines of the statuses, and a digest of the buffer.
    [[nodiscard]] const std::string& outcome() const { return outcome_; }

private:
    [[nodiscard]] job::Bytes data_of(int index, std::size_t bytes) const;
    [[nodiscard]] int bytes_that_ob1_may_write() const;
    [[nodiscard]] const job::Block& block() const { return buffer_->blocks().front(); }
    [[nodiscard]] std::string describe(const MPI_Status& status) const;
    [[nodiscard]] job::Bytes load() const;
    void note_call(const char* function, int code);
    int call_collective(MPI_Request* request);

    const Program& program_;
    const Operation& operation_;
    int index_;
    MPI_Comm comm_;
    bool has_gpus_;
    job::Memory memory_;
    int pass_ = 0;
    std::unique_ptr<job::Buffer> buffer_;
    std::unique_ptr<job::Buffer> input_;  // of a collective
    MPI_Request request_ = MPI_REQUEST_NULL;
    MPI_Message message_ = MPI_MESSAGE_NULL;
    int source_ = 0;  // a probe or the end of a receive resolves the wildcards in these two
    int tag_ = 0;
    std::string calls_;
    std::string probed_;
    std::string outcome_;
};

}  // namespace gpu_tuned::test
