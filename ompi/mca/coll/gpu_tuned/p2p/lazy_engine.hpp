#pragma once

#include "p2p/engine.hpp"

namespace gpu_tuned::p2p {

// A job whose messages all go straight to the PML has no engine.
class LazyEngine {
public:
    explicit LazyEngine(const Process& process) noexcept : process_(process) {}

    void open(const gpu_tuned_pml& calls) { calls_ = &calls; }
    // Ends the job if there is no memory for it.
    Engine& get() noexcept;
    [[nodiscard]] Engine* find() const { return engine_.load(std::memory_order_acquire); }
    [[nodiscard]] const gpu_tuned_pml& calls() const { return *calls_; }

    bool progress() noexcept {
        Engine* const engine = find();
        return engine != nullptr && engine->progress();
    }
    // Before the PML ends.
    void stop() noexcept;

private:
    const Process& process_;
    const gpu_tuned_pml* calls_ = nullptr;
    std::atomic<Engine*> engine_ = nullptr;
    Engine* abandoned_ = nullptr;
};

}  // namespace gpu_tuned::p2p
