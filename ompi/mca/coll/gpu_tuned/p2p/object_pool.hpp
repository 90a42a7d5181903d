#pragma once

#include <memory>
#include <vector>

namespace gpu_tuned::p2p {

// Keeps some objects after their use, with the room in their vectors, so that a warm message
// allocates nothing. T::clear() lets go of all else.
template <class T>
class ObjectPool {
public:
    struct Return {
        void operator()(T* object) const { pool->take_back(std::unique_ptr<T>(object)); }

        ObjectPool* pool = nullptr;
    };
    using Pointer = std::unique_ptr<T, Return>;

    ObjectPool() { idle_.reserve(most_idle); }

    [[nodiscard]] Pointer acquire() {
        if (idle_.empty()) {
            return {new T(), {this}};
        }
        Pointer object(idle_.back().release(), {this});
        idle_.pop_back();
        return object;
    }

private:
    static constexpr std::size_t most_idle = 256;

    void take_back(std::unique_ptr<T> object) {
        if (idle_.size() < most_idle) {
            object->clear();
            idle_.push_back(std::move(object));
        }
    }

    std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace gpu_tuned::p2p
