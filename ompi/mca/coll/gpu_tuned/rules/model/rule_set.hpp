// The rules of one file, indexed so that a look-up is a few binary searches however many they are.
// The files of a list are linked in their order, and the first stands for them all.
#pragma once

#include <bitset>
#include <iterator>
#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rules/model/rule.hpp"

namespace gpu_tuned {

// What of a file applies only to calls that run in a kernel.
enum class KernelOnly : std::uint8_t {
    nothing,      // in a job without GPUs
    nccl_params,  // see Rule::is_tuned_for_nccl()
    everything,   // of the file that ROCm installed: the built-in table takes fewer launches
};

class RuleSet {
public:
    // Where two rules' rank ranges overlap without being equal, either one is for all ranks, or the
    // earlier one's block has ended before the later rule. Every format's reader sees to that.
    RuleSet(std::string path, Format format, std::vector<Rule> rules,
            KernelOnly kernel_only = KernelOnly::nothing,
            std::shared_ptr<const RuleSet> next_file = nullptr);

    [[nodiscard]] std::shared_ptr<const RuleSet> with(KernelOnly kernel_only) const;
    [[nodiscard]] std::shared_ptr<const RuleSet> before(
        std::shared_ptr<const RuleSet> next_file) const;
    // The file that decides the calls for which this one chooses no algorithm, or null.
    [[nodiscard]] const std::shared_ptr<const RuleSet>& next_file() const { return next_file_; }

    // The first rule that matches the call, after `previous` if that is given. Of the matches that
    // name one algorithm only the first is found: what passes it over would pass them all over.
    [[nodiscard]] const Rule* next_match(const Query& query, const Rule* previous = nullptr) const;
    // Values of Query::bytes around the query's, at all of which the same rules match.
    [[nodiscard]] Bounds sizes_matched_alike(const Query& query) const;

    // Whether some rule for the collective is for one kind of memory alone.
    [[nodiscard]] bool names_memory(Collective collective) const {
        return names_memory_[index_of(collective)];
    }

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] Format format() const { return format_; }
    [[nodiscard]] std::span<const Rule> rules() const { return rules_; }
    // Covers the later files too. Leaves out paths and line numbers. 0 if there is no rule.
    [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }
    [[nodiscard]] KernelOnly kernel_only() const { return kernel_only_; }
    // Whether the host must not take the rule's parameters as they are.
    [[nodiscard]] bool omits_kernel_params(const Rule& rule) const {
        return kernel_only_ == KernelOnly::nccl_params && rule.is_tuned_for_nccl();
    }

private:
    // The rules of one scope that name one algorithm for one call form and kind of memory.
    struct AlgorithmIndex {
        std::string_view algorithm;
        std::optional<bool> persistent;
        std::optional<MemoryKind> memory;
        FirstCover rule_by_size;
    };
    using Group = std::vector<AlgorithmIndex>;

    // The groups of one collective and one Scope::nodes.
    struct ScopeIndex {
        Group all_ranks;
        std::vector<Group> some_ranks;
        FirstCover group_by_ranks;
        std::map<Bounds, std::size_t> group_by_range;
    };

    template <class Visit>
    void for_each_index(const Query& query, Visit visit) const;
    Group& group_of(const Rule& rule);
    void index(std::size_t position);

    std::string path_;
    Format format_;
    std::vector<Rule> rules_;
    KernelOnly kernel_only_;
    std::shared_ptr<const RuleSet> next_file_;
    std::map<std::pair<Collective, int>, ScopeIndex> scope_indices_;
    std::bitset<served_collective_count> names_memory_;
    std::uint64_t fingerprint_ = 0;
};

class FileIterator {
public:
    using value_type = const RuleSet*;
    using difference_type = std::ptrdiff_t;

    FileIterator() = default;
    explicit FileIterator(const RuleSet* file) : file_(file) {}

    const RuleSet* operator*() const { return file_; }
    FileIterator& operator++() {
        file_ = file_->next_file().get();
        return *this;
    }
    FileIterator operator++(int) { return std::exchange(*this, ++FileIterator(*this)); }
    bool operator==(const FileIterator&) const = default;

private:
    const RuleSet* file_ = nullptr;
};

// `first`, unless that is null, and the files after it. Allocates nothing.
inline std::ranges::subrange<FileIterator> files_from(const RuleSet* first) {
    return {FileIterator(first), FileIterator()};
}
// Their paths: "mine.csv:site.json".
std::string list_of_paths(const RuleSet& first);

// `rules`, which may be null, and the later files, as a job with a GPU runtime applies them.
std::shared_ptr<const RuleSet> for_job_with_gpus(std::shared_ptr<const RuleSet> rules);

// Says what of the file applies only in a kernel. Something must.
std::string describe_kernel_only(const RuleSet& rules);

}  // namespace gpu_tuned
