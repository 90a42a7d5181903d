#pragma once

#include <memory>
#include <utility>

namespace gpu_tuned {

// Makes a new object in the place of an old one, so that references to it stay valid.
template <class Object, class... Arguments>
void renew(Object& object, Arguments&&... arguments) noexcept {
    std::destroy_at(&object);
    std::construct_at(&object, std::forward<Arguments>(arguments)...);
}

}  // namespace gpu_tuned
