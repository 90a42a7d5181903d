#include "profile/rank_profile.hpp"

#include <stdexcept>
#include <tuple>

namespace gpu_tuned::profile {
namespace {

// The members of what is not sent as it lies in memory.
auto members(CommKey& key) { return std::tie(key.size, key.is_world, key.ranks); }
auto members(RowKey& key) {
    return std::tie(key.comm, key.collective, key.size, key.form, key.is_on_device, key.algorithm,
                    key.protocol, key.source);
}
auto members(Totals& totals) {
    return std::tie(totals.calls, totals.bytes, totals.time, totals.calls_by_path, totals.waits);
}
auto members(RankProfile& profile) {
    return std::tie(profile.rank, profile.host, profile.rows, profile.names, profile.unlisted_calls,
                    profile.trace, profile.untraced_calls);
}
template <class First, class Second>
auto members(std::pair<First, Second>& pair) {
    return std::tie(pair.first, pair.second);
}

template <class Value>
concept HasMembers = requires(Value& value) { members(value); };

template <class Container>
struct Element {
    using type = typename Container::value_type;
};
template <class Key, class Value>
struct Element<std::map<Key, Value>> {
    using type = std::pair<Key, Value>;
};

template <class Value>
void put(std::string& bytes, Value& value) {
    if constexpr (HasMembers<Value>) {
        std::apply([&](auto&... member) { (put(bytes, member), ...); }, members(value));
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
        static_assert(std::has_unique_object_representations_v<Value>);
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
        std::size_t count = value.size();
        put(bytes, count);
        for (typename Element<Value>::type element : value) {
            put(bytes, element);
        }
    }
}

template <class Value>
void take(std::string_view& bytes, Value& value) {
    if constexpr (HasMembers<Value>) {
        std::apply([&](auto&... member) { (take(bytes, member), ...); }, members(value));
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
        if (bytes.size() < sizeof value) {
            throw std::runtime_error("a rank's profile is cut short");
        }
        bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
        bytes.remove_prefix(sizeof value);
    } else {
        std::size_t count = 0;
        for (take(bytes, count); count > 0; --count) {
            typename Element<Value>::type element{};
            take(bytes, element);
            value.insert(value.end(), std::move(element));
        }
    }
}

}  // namespace

void Totals::add(const Totals& more) {
    calls += more.calls;
    bytes += more.bytes;
    time += more.time;
    for (std::size_t path = 0; path < calls_by_path.size(); ++path) {
        calls_by_path[path] += more.calls_by_path[path];
    }
    for (const auto& [rank, wait] : more.waits) {
        waits[rank] += wait;
    }
}

std::string pack(RankProfile profile) {
    std::string bytes;
    put(bytes, profile);
    return bytes;
}

RankProfile unpack(std::string_view bytes) {
    RankProfile profile;
    take(bytes, profile);
    return profile;
}

void add_name(std::set<std::string>& names, const std::string& name) {
    constexpr std::size_t most_names = 4;
    if (names.size() < most_names) {
        names.insert(name);
    }
}

}  // namespace gpu_tuned::profile
