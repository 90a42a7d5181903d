#pragma once

#include <functional>
#include <map>
#include <vector>

namespace gpu_tuned {

// Sorts by key(item), and keeps the order of equals. std::stable_sort would do, but clang rejects
// that of libstdc++ 12 under -Werror.
template <class Item, class Key>
void order_by(std::vector<Item>& items, Key key) {
    std::multimap<std::decay_t<std::invoke_result_t<Key, Item&>>, Item> sorted;
    for (Item& item : items) {
        const auto position = std::invoke(key, item);
        sorted.emplace(position, std::move(item));
    }
    items.clear();
    for (auto& [position, item] : sorted) {
        items.push_back(std::move(item));
    }
}

}  // namespace gpu_tuned
