// One way to send and receive the messages of a run.
#pragma once

#include <mpi.h>

#include <vector>

#include "commands/bench/messages.hpp"
#include "measure/implementation.hpp"

namespace gpu_tuned::bench {

class Exchange final : public measure::Implementation {
public:
    // With View::staged, MPI sees host memory only, and each message is copied by hand.
    Exchange(const Messages& messages, job::Form form, measure::View view);
    ~Exchange() override;

    void run() override;
    // The messages that follow each other, so that a time is that of one.
    [[nodiscard]] int calls_in_a_run() const override;

private:
    // A blocking call is over when it has started.
    void start_send(std::size_t index);
    void start_receive(std::size_t index);
    void finish_send(std::size_t index);
    void finish_receive(std::size_t index);

    void play_ping_pong();
    void send_window();
    void receive_window();

    const Traffic& traffic_;
    const measure::Area* outgoing_;
    const measure::Area* incoming_;
    int partner_;
    bool sends_first_;
    int count_;
    job::Form form_;
    measure::View view_;
    std::vector<MPI_Request> sends_;
    std::vector<MPI_Request> receives_;
};

}  // namespace gpu_tuned::bench
