#include "host_functions.hpp"

#include "fault.hpp"

namespace hipsim {
namespace {

thread_local bool runs_host_functions = false;

}  // namespace

HostFunctions::HostFunctions(Streams& streams, Background& background, std::mutex& lock)
    : streams_(streams),
      background_(background),
      worker_(lock, [this](Worker::Lock& held) { run_due(held); }) {}

void HostFunctions::enqueue(Stream& stream, std::function<void()> body) {
    const auto job = std::make_shared<Job>(Job{std::move(body)});
    streams_.enqueue(stream, {.advance = [this, job] { return advance(job); },
                              .urgent_name = "a host function"});
    background_.wake();
}

void HostFunctions::forbid(const char* call) {
    if (runs_host_functions) {
        fault("a host function calls %s", call);
    }
}

Progress HostFunctions::advance(const std::shared_ptr<Job>& job) {
    if (job->state != Job::State::queued) {
        return job->state == Job::State::returned ? Progress::finished : Progress::none;
    }
    job->state = Job::State::due;
    due_.push_back(job);
    worker_.wake();
    return Progress::some;
}

void HostFunctions::run_due(Worker::Lock& lock) {
    runs_host_functions = true;
    for (; !due_.empty(); due_.pop_front()) {
        Job& job = *due_.front();
        lock.unlock();
        job.body();
        lock.lock();
        job.state = Job::State::returned;
    }
}

}  // namespace hipsim
