// A reduce-scatter from the inmost domains outwards, and an allgather back in. Each domain deals
// the message to its ranks in slices, which get finer on the way out. So all ranks share the work,
// and the message leaves and enters each domain once.
#include <optional>

#include "algorithms/base/declarations.hpp"
#include "algorithms/domains/domains.hpp"

namespace gpu_tuned::algorithms {
namespace {

constexpr int no_slice = -1;

// Which rank holds which slice of `whole`, in each domain.
class Slicing {
public:
    Slicing(const DomainTree& tree, const ByteRange& whole, std::size_t element_bytes)
        : tree_(tree),
          finest_(worthwhile_slices(whole.bytes, element_bytes, tree.top().most_slices)),
          shares_(whole, finest_, element_bytes) {}

    [[nodiscard]] int count(const Domain& domain) const {
        return std::min(domain.most_slices, finest_);
    }
    // How many slices of a domain make up one of its part's.
    [[nodiscard]] int ratio(const Domain& domain, const Domain& part) const {
        return count(domain) / count(part);
    }
    [[nodiscard]] ByteRange range(const Domain& domain, int slice) const {
        const int width = finest_ / count(domain);
        return shares_.span(slice * width, (slice + 1) * width);
    }

    // The slices go round the parts that can take the most, each to the rank that has it there.
    // No rank gets two, since there are at least ratio() such parts.
    [[nodiscard]] int holder(const Domain& domain, int slice) const {
        if (domain.ranks == 1) {
            return tree_.rank_at(domain.first);
        }
        const std::span<const Domain> parts = tree_.parts_of(domain);
        const int most = std::ranges::max(parts, {}, &Domain::most_slices).most_slices;
        auto turn = slice % std::ranges::count(parts, most, &Domain::most_slices);
        const Domain& taker = *std::ranges::find_if(
            parts, [&](const Domain& part) { return part.most_slices == most && turn-- == 0; });
        return holder_in(taker, domain, slice);
    }
    // The rank that holds, for a part, the bytes of a slice of its domain.
    [[nodiscard]] int holder_in(const Domain& part, const Domain& domain, int slice) const {
        return holder(part, slice / ratio(domain, part));
    }

private:
    static int worthwhile_slices(std::size_t bytes, std::size_t element_bytes, int most) {
        const std::size_t slices = std::bit_floor(bytes / std::max(kibibyte, element_bytes));
        return static_cast<int>(std::clamp<std::size_t>(slices, 1, static_cast<std::size_t>(most)));
    }

    const DomainTree& tree_;
    int finest_;
    Partition shares_;
};

// One rank's steps for `whole`, which is the message or a window of it.
class Passes {
public:
    Passes(const AlgorithmArgs& args, Builder& builder, const DomainTree& tree,
           const ByteRange& whole)
        : args_(args),
          builder_(builder),
          tree_(tree),
          slicing_(tree, whole, args.shape.element_bytes),
          is_for_all_(!has_root(args.shape.collective)) {}

    // The steps of a rank that holds slice `held` of `part`, in all the domains above that.
    void build_above(const Domain& part, int held) {
        const Domain& domain = tree_.parent_of(part);
        const int first = held * slicing_.ratio(domain, part);
        const Stage stage{domain, part, first, first + slicing_.ratio(domain, part)};
        const int own = own_slice(stage);
        const bool is_top = tree_.is_top(domain);

        builder_.group();
        reduce_scatter(stage, own);
        const bool goes_on = own != no_slice && !is_top;
        if (goes_on) {
            build_above(domain, own);
        }
        // At the top, the step that reduces a slice also sends it, so the results come at once.
        if (!is_top) {
            builder_.group();
        }
        if (is_for_all_) {
            allgather(stage, own, is_top);
        } else if (!goes_on && args_.rank == args_.shape.root) {
            collect_at_root();
        }
    }

private:
    // The slices of `domain` that this rank holds for `part`.
    struct Stage {
        const Domain& domain;
        const Domain& part;
        int first;
        int end;
    };
    static constexpr int result_conn = 1;

    [[nodiscard]] int own_slice(const Stage& stage) const {
        for (int slice = stage.first; slice < stage.end; ++slice) {
            if (slicing_.holder(stage.domain, slice) == args_.rank) {
                return slice;
            }
        }
        return no_slice;
    }

    template <class Visit>
    void for_each_other_slice(const Stage& stage, int own, Visit visit) const {
        // Starts after its own, so that the ranks do not all turn to the same peer first.
        const int count = stage.end - stage.first;
        const int start = own == no_slice ? 0 : own - stage.first;
        for (int turn = 0; turn < count; ++turn) {
            if (const int slice = stage.first + (start + turn) % count; slice != own) {
                visit(slicing_.range(stage.domain, slice), slicing_.holder(stage.domain, slice));
            }
        }
    }

    // In a reduce, a rank keeps its first slice in scratch. The later ones lie within that.
    Endpoint partial(const ByteRange& range) {
        if (is_for_all_) {
            return range.of(Endpoint::output());
        }
        if (!scratch_) {
            scratch_ = builder_.scratch(range.bytes);
            scratch_start_ = range.offset;
        }
        return *scratch_ + (range.offset - scratch_start_);
    }

    void reduce_scatter(const Stage& stage, int own) {
        const auto held = [&](const ByteRange& range) {
            return stage.part.ranks == 1 ? range.of(input_of(args_.shape)) : partial(range);
        };
        for_each_other_slice(stage, own, [&](const ByteRange& range, int holder) {
            copy(builder_, range.bytes, held(range), Endpoint::rank(holder))
                .in(FusionGroup::outgoing);
        });
        if (own == no_slice) {
            return;
        }
        const ByteRange range = slicing_.range(stage.domain, own);
        builder_.step(range.bytes);
        for (const Domain& part : tree_.parts_of(stage.domain)) {
            builder_.from(&part == &stage.part
                              ? held(range)
                              : Endpoint::rank(slicing_.holder_in(part, stage.domain, own)));
        }
        const bool is_final = tree_.is_top(stage.domain);
        if (is_final && !is_for_all_ && args_.rank != args_.shape.root) {
            builder_.to(Endpoint::rank(args_.shape.root, result_conn));
            return;
        }
        builder_.to(is_final ? range.of(Endpoint::output()) : partial(range));
        if (is_final && is_for_all_) {
            to_other_parts(stage, own);
        }
    }

    void to_other_parts(const Stage& stage, int own) const {
        for (const Domain& part : tree_.parts_of(stage.domain)) {
            if (&part != &stage.part) {
                builder_.to(
                    Endpoint::rank(slicing_.holder_in(part, stage.domain, own), result_conn));
            }
        }
    }

    void allgather(const Stage& stage, int own, bool has_shared) const {
        if (own != no_slice && !has_shared) {
            const ByteRange range = slicing_.range(stage.domain, own);
            builder_.step(range.bytes).from(range.of(Endpoint::output()));
            to_other_parts(stage, own);
        }
        for_each_other_slice(stage, own, [&](const ByteRange& range, int holder) {
            receive_result(range, holder).in(FusionGroup::incoming);
        });
    }

    Builder& receive_result(const ByteRange& range, int holder) const {
        return copy(builder_, range.bytes, Endpoint::rank(holder, result_conn),
                    range.of(Endpoint::output()));
    }

    void collect_at_root() const {
        const Domain& top = tree_.top();
        for (int slice = 0; slice < slicing_.count(top); ++slice) {
            if (const int holder = slicing_.holder(top, slice); holder != args_.rank) {
                receive_result(slicing_.range(top, slice), holder);
            }
        }
    }

    const AlgorithmArgs& args_;
    Builder& builder_;
    const DomainTree& tree_;
    Slicing slicing_;
    bool is_for_all_;
    std::optional<Endpoint> scratch_;
    std::size_t scratch_start_ = 0;
};

}  // namespace

// Allreduce and reduce.
void domain_slices(const AlgorithmArgs& args, Builder& builder) {
    const Shape& shape = args.shape;
    if (shape.ranks == 1) {
        copy(builder, shape.bytes, input_of(shape), Endpoint::output());
        return;
    }
    const DomainTree& tree = domains_for(args, shape.bytes);
    const auto build = [&](ByteRange whole) {
        Passes(args, builder, tree, whole).build_above(tree.alone(args.rank), 0);
    };
    if (shape.collective == Collective::reduce) {
        for_each_window(builder, {0, shape.bytes}, whole_elements(shape, partial_result_bytes),
                        build);
    } else {
        build({0, shape.bytes});
    }
}

}  // namespace gpu_tuned::algorithms
