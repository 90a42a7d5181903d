#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <tuple>

#include "transport/net/network.hpp"

namespace gpu_tuned::test {

// The harshest network that MPI allows: a send is read, and completes, only once its receive is
// posted and somebody asks.
class Wires {
public:
    struct Transfer {
        std::span<std::byte> memory;
        std::optional<std::size_t> length;
    };
    struct Wire {
        std::deque<Transfer*> sends;
        std::deque<Transfer*> receives;
    };

    Wire& between(int sender, int receiver, int tag) { return wires_[{sender, receiver, tag}]; }

    void deliver() {
        for (auto& [ends, wire] : wires_) {
            for (; !wire.sends.empty() && !wire.receives.empty();
                 wire.sends.pop_front(), wire.receives.pop_front()) {
                Transfer& send = *wire.sends.front();
                Transfer& receive = *wire.receives.front();
                if (send.memory.size() > receive.memory.size()) {
                    throw std::runtime_error("truncated");
                }
                copy(receive.memory.data(), send.memory.data(), send.memory.size());
                send.length = receive.length = send.memory.size();
            }
        }
    }

    void cancel(Transfer& receive) {
        for (auto& [ends, wire] : wires_) {
            if (std::erase(wire.receives, &receive) > 0) {
                receive.length = 0;
            }
        }
    }

    [[nodiscard]] bool has_unmatched(int sender, int receiver, int tag) const {
        return std::ranges::any_of(wires_, [&](const auto& entry) {
            const auto& [ends, wire] = entry;
            const int from = sender == Network::any_source ? std::get<0>(ends) : sender;
            return ends == std::tuple(from, receiver, tag) &&
                   wire.sends.size() > wire.receives.size();
        });
    }

    // Whether every send and every receive has been matched.
    [[nodiscard]] bool quiet() const {
        return std::ranges::all_of(wires_, [](const auto& entry) {
            return entry.second.sends.empty() && entry.second.receives.empty();
        });
    }

    std::size_t eager_limit = SIZE_MAX;  // as the links are told
    void (*copy)(void*, const void*, std::size_t) = [](void* to, const void* from,
                                                       std::size_t bytes) {
        std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
    };

private:
    std::map<std::tuple<int, int, int>, Wire> wires_;
};

class FakeNetwork final : public Network {
public:
    FakeNetwork(Wires& wires, int rank) : wires_(wires), rank_(rank) {}

    [[nodiscard]] std::size_t eager_limit(int /*peer*/) const override {
        return wires_.eager_limit;
    }
    Request send(std::span<const std::byte> bytes, int peer, int tag) override {
        return post(wires_.between(rank_, peer, tag).sends,
                    {const_cast<std::byte*>(bytes.data()), bytes.size()});
    }
    Request receive(std::span<std::byte> room, int peer, int tag) override {
        return post(wires_.between(peer, rank_, tag).receives, room);
    }
    bool probe(int peer, int tag) override { return wires_.has_unmatched(peer, rank_, tag); }
    std::size_t test(Request request, int /*peer*/) override {
        const auto length = static_cast<Wires::Transfer*>(request)->length;
        if (length) {
            transfers_.erase(request);
        } else {
            wires_.deliver();
        }
        return length.value_or(pending);
    }
    void cancel(Request receive) noexcept override {
        wires_.cancel(*static_cast<Wires::Transfer*>(receive));
    }
    void abandon(Request /*request*/) noexcept override {}
    bool withdraw(Request /*request*/) noexcept override { return true; }

private:
    Request post(std::deque<Wires::Transfer*>& queue, std::span<std::byte> memory) {
        auto transfer = std::make_unique<Wires::Transfer>(Wires::Transfer{memory, {}});
        queue.push_back(transfer.get());
        transfers_.emplace(queue.back(), std::move(transfer));
        return queue.back();
    }

    Wires& wires_;
    int rank_;
    std::map<Request, std::unique_ptr<Wires::Transfer>> transfers_;
};

}  // namespace gpu_tuned::test
