#include "commands/bench/exchange.hpp"

namespace gpu_tuned::bench {
namespace {

using job::Form;
using measure::View;

constexpr int data_tag = 1;
constexpr int answer_tag = 2;

}  // namespace

Exchange::Exchange(const Messages& messages, Form form, View view)
    : traffic_(messages.traffic()),
      outgoing_(messages.outgoing()),
      incoming_(messages.incoming()),
      partner_(messages.partner()),
      sends_first_(messages.sends_first()),
      count_(static_cast<int>(traffic_.bytes)),
      form_(form),
      view_(view),
      sends_(outgoing_ != nullptr ? traffic_.messages : 0, MPI_REQUEST_NULL),
      receives_(incoming_ != nullptr ? traffic_.messages : 0, MPI_REQUEST_NULL) {
    if (form != Form::persistent) {
        return;
    }
    for (std::size_t index = 0; index < sends_.size(); ++index) {
        MPI_Send_init(outgoing_->block(index, view), count_, MPI_BYTE, partner_, data_tag,
                      MPI_COMM_WORLD, &sends_[index]);
    }
    for (std::size_t index = 0; index < receives_.size(); ++index) {
        MPI_Recv_init(incoming_->block(index, view), count_, MPI_BYTE, partner_, data_tag,
                      MPI_COMM_WORLD, &receives_[index]);
    }
}

Exchange::~Exchange() {
    if (form_ == Form::persistent) {
        for (std::vector<MPI_Request>* requests : {&sends_, &receives_}) {
            for (MPI_Request& request : *requests) {
                MPI_Request_free(&request);
            }
        }
    }
}

void Exchange::start_send(std::size_t index) {
    if (view_ == View::staged) {
        outgoing_->download(index, 1);
    }
    const std::byte* const data = outgoing_->block(index, view_);
    if (form_ == Form::blocking) {
        MPI_Send(data, count_, MPI_BYTE, partner_, data_tag, MPI_COMM_WORLD);
    } else if (form_ == Form::persistent) {
        MPI_Start(&sends_[index]);
    } else {
        MPI_Isend(data, count_, MPI_BYTE, partner_, data_tag, MPI_COMM_WORLD, &sends_[index]);
    }
}

void Exchange::start_receive(std::size_t index) {
    std::byte* const room = incoming_->block(index, view_);
    if (form_ == Form::blocking) {
        MPI_Recv(room, count_, MPI_BYTE, partner_, data_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (form_ == Form::persistent) {
        MPI_Start(&receives_[index]);
    } else {
        MPI_Irecv(room, count_, MPI_BYTE, partner_, data_tag, MPI_COMM_WORLD, &receives_[index]);
    }
}

void Exchange::finish_send(std::size_t index) {
    if (form_ != Form::blocking) {
        MPI_Wait(&sends_[index], MPI_STATUS_IGNORE);
    }
}

void Exchange::finish_receive(std::size_t index) {
    if (form_ != Form::blocking) {
        MPI_Wait(&receives_[index], MPI_STATUS_IGNORE);
    }
    if (view_ == View::staged) {
        incoming_->upload(index, 1);
    }
}

void Exchange::play_ping_pong() {
    for (std::size_t turn = 0; turn < 2 * traffic_.messages; ++turn) {
        if ((turn % 2 == 0) == sends_first_) {
            start_send(turn / 2);
            finish_send(turn / 2);
        } else {
            start_receive(turn / 2);
            finish_receive(turn / 2);
        }
    }
}

void Exchange::send_window() {
    for (std::size_t index = 0; index < sends_.size(); ++index) {
        start_send(index);
    }
    for (std::size_t index = 0; index < sends_.size(); ++index) {
        finish_send(index);
    }
    MPI_Recv(nullptr, 0, MPI_BYTE, partner_, answer_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void Exchange::receive_window() {
    for (std::size_t index = 0; index < receives_.size(); ++index) {
        start_receive(index);
    }
    for (std::size_t index = 0; index < receives_.size(); ++index) {
        finish_receive(index);
    }
    MPI_Send(nullptr, 0, MPI_BYTE, partner_, answer_tag, MPI_COMM_WORLD);
}

void Exchange::run() {
    if (outgoing_ != nullptr && incoming_ != nullptr) {
        play_ping_pong();
    } else if (outgoing_ != nullptr) {
        send_window();
    } else if (incoming_ != nullptr) {
        receive_window();
    }
}

int Exchange::calls_in_a_run() const {
    return static_cast<int>(traffic_.messages) * (traffic_.pattern == Pattern::latency ? 2 : 1);
}

}  // namespace gpu_tuned::bench
