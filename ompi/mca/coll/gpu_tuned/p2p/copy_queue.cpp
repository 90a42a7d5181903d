#include "p2p/copy_queue.hpp"

namespace gpu_tuned::p2p {

void CopyQueue::Copy::begin(CopyQueue& queue, ViewCopy::Position to, ViewCopy::Position from,
                            std::size_t bytes) {
    queue_ = &queue;
    failures_before_ = queue.failures_;
    copy_.begin(to, from, bytes);
}

bool CopyQueue::Copy::advance() {
    if (failures_before_ != queue_->failures_) {
        copy_.forget();
        std::rethrow_exception(queue_->latest_failure_);
    }
    try {
        return copy_.advance(queue_->batch_);
    } catch (...) {
        queue_->note_failure();
        throw;
    }
}

void CopyQueue::attempt(void (LaunchBatch::*step)()) noexcept {
    try {
        (batch_.*step)();
    } catch (...) {
        batch_.abandon();
        note_failure();
    }
}

void CopyQueue::note_failure() noexcept {
    latest_failure_ = std::current_exception();
    ++failures_;
}

void BlockingCopy::run(const Process& process, const BufferView& to, UserBuffer& from) {
    wait_until_ready(process, from);
    copy_.begin({&to}, {&from.view()}, from.size());
    while (!advance_alone(copy_, batch_)) {
        process.services.progress();
    }
}

void wait_until_ready(const Process& process, UserBuffer& buffer) {
    while (!buffer.is_ready()) {
        process.services.progress();
    }
}

}  // namespace gpu_tuned::p2p
