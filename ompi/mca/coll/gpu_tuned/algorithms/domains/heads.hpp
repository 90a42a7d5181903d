// A tree over the domains, as one rank sees it. Each domain has a head, which deals with the heads
// of all its parts at once. The root heads the domains that it is in, and any other is headed by
// the rank at the root's place, counted round that domain. So other roots have other heads.
#pragma once

#include "algorithms/domains/domains.hpp"

namespace gpu_tuned {

class Heads {
public:
    // In an exchange, the heads of the top's parts have no parent and send to each other, which
    // spares the hop back down. There is none if they are many.
    Heads(const DomainTree& tree, int rank, int root, bool may_exchange = false)
        : tree_(tree),
          rank_(rank),
          root_position_(tree.position_of(root)),
          exchanges_(may_exchange && tree.top().ranks > 1 && tree.top().parts <= most_to_exchange),
          headed_(&tree.alone(rank)) {
        while (has_parent() && of(above()) == rank_) {
            headed_ = &above();
        }
    }

    [[nodiscard]] int of(const Domain& domain) const {
        const Domain* inner = &domain;
        while (inner->ranks > 1) {
            const int position =
                inner->first + wrap((root_position_ - inner->first) % inner->ranks, inner->ranks);
            inner = &*std::ranges::find_if(tree_.parts_of(*inner),
                                           [&](const Domain& part) { return part.has(position); });
        }
        return tree_.rank_at(inner->first);
    }

    // The largest domain that this rank heads.
    [[nodiscard]] const Domain& headed() const { return *headed_; }
    [[nodiscard]] bool have_an_exchange() const { return exchanges_; }
    [[nodiscard]] bool is_in_exchange() const { return exchanges_ && tree_.is_top(above()); }
    [[nodiscard]] bool has_parent() const { return !tree_.is_top(headed()) && !is_in_exchange(); }
    [[nodiscard]] Endpoint parent(int conn_index = 0) const {
        return Endpoint::rank(of(above()), conn_index);
    }
    // Where a domain's data comes from.
    [[nodiscard]] Endpoint source(const Domain& domain, const Endpoint& own) const {
        const int head = of(domain);
        return head == rank_ ? own : Endpoint::rank(head);
    }

    // Visits, in order, the domains that headed() consists of: this rank alone, and its children's.
    void for_each_member(FunctionRef<void(const Domain&)> visit) const {
        visit_members(headed(), visit);
    }
    // The other domains of an exchange.
    void for_each_partner(FunctionRef<void(const Domain&)> visit) const {
        for (const Domain& part : tree_.parts_of(tree_.top())) {
            if (&part != headed_) {
                visit(part);
            }
        }
    }

    // The larger domains come first, since they have further to go.
    void to_children(Builder& builder, int conn_index = 0) const {
        for (const Domain* domain = headed_; domain->ranks > 1;) {
            for (const Domain& part : tree_.parts_of(*domain)) {
                if (const int head = of(part); head == rank_) {
                    domain = &part;
                } else {
                    builder.to(Endpoint::rank(head, conn_index));
                }
            }
        }
    }
    void to_partners(Builder& builder) const {
        for_each_partner([&](const Domain& part) { builder.to(Endpoint::rank(of(part))); });
    }

private:
    static constexpr int most_to_exchange = 8;

    [[nodiscard]] const Domain& above() const { return tree_.parent_of(*headed_); }

    void visit_members(const Domain& domain, FunctionRef<void(const Domain&)> visit) const {
        if (domain.ranks == 1 || of(domain) != rank_) {
            visit(domain);
            return;
        }
        for (const Domain& part : tree_.parts_of(domain)) {
            visit_members(part, visit);
        }
    }

    const DomainTree& tree_;
    int rank_;
    int root_position_;
    bool exchanges_;
    const Domain* headed_;
};

}  // namespace gpu_tuned
