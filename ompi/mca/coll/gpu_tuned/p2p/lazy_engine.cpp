#include "p2p/lazy_engine.hpp"

#include "bridge/guard.hpp"

namespace gpu_tuned::p2p {

Engine& LazyEngine::get() noexcept {
    const auto create = [&] {
        auto fresh = std::make_unique<Engine>(process_, *calls_);
        if (Engine* none = nullptr; engine_.compare_exchange_strong(none, fresh.get())) {
            std::ignore = fresh.release();
        }
    };
    if (find() == nullptr && guarded("preparing for messages", create) != GPU_TUNED_OK) {
        process_.services.abort_job(nullptr);
    }
    return *find();
}

// If the application has left messages pending, the PML may still use their memory.
void LazyEngine::stop() noexcept {
    Engine* const engine = engine_.exchange(nullptr);
    if (engine != nullptr && !engine->is_idle()) {
        abandoned_ = engine;
    } else {
        delete engine;
    }
}

}  // namespace gpu_tuned::p2p
