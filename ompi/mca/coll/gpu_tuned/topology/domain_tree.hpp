// All ranks as nested domains: nodes, packages, NUMA nodes, L3 caches and, last, single ranks.
// Those that a level divides a domain into are its parts. A level that divides nothing is left out,
// and one that gives too many parts gets a level above it. So ranks that are not bound, or that all
// share an L3 cache, form domains too.
#pragma once

#include <span>
#include <vector>

namespace gpu_tuned {

class Topology;

struct Domain {
    int first = 0;  // its ranks are consecutive in DomainTree::order()
    int ranks = 1;
    // The most slices of a message that it can deal to its ranks: a power of two, so that each lies
    // within one slice of every part.
    int most_slices = 1;
    int parent = 0;
    int first_part = 0;
    int parts = 0;

    [[nodiscard]] bool has(int position) const {
        return first <= position && position < first + ranks;
    }
};

class DomainTree {
public:
    struct Options {
        int most_parts = 2;  // 2 or more
        // Only neighbouring ranks share a domain, so that its parts are in rank order.
        bool keeps_rank_order = false;
        // A package is divided straight into its inmost domains, if those are few enough.
        bool is_shallow = false;

        bool operator==(const Options&) const = default;
    };

    DomainTree(const Topology& topology, const Options& options);

    [[nodiscard]] const Options& options() const { return options_; }
    [[nodiscard]] std::span<const int> order() const { return order_; }
    [[nodiscard]] bool is_in_rank_order() const { return is_in_rank_order_; }
    [[nodiscard]] int rank_at(int position) const { return order_[index(position)]; }
    [[nodiscard]] int position_of(int rank) const { return alone(rank).first; }

    [[nodiscard]] const Domain& top() const { return domains_.front(); }
    [[nodiscard]] bool is_top(const Domain& domain) const { return &domain == &top(); }
    // The domain of that rank and no other.
    [[nodiscard]] const Domain& alone(int rank) const {
        return domains_[index(leaves_[index(rank)])];
    }
    [[nodiscard]] const Domain& parent_of(const Domain& part) const {
        return domains_[index(part.parent)];
    }
    [[nodiscard]] std::span<const Domain> parts_of(const Domain& domain) const {
        return std::span(domains_).subspan(index(domain.first_part), index(domain.parts));
    }

private:
    static std::size_t index(int number) { return static_cast<std::size_t>(number); }
    [[nodiscard]] std::vector<int> cuts(const Topology& topology, const Domain& domain,
                                        int level) const;
    void divide(const Topology& topology, int number, int level);

    Options options_;
    std::vector<int> order_;
    bool is_in_rank_order_ = true;
    std::vector<Domain> domains_;
    std::vector<int> leaves_;
};

}  // namespace gpu_tuned
