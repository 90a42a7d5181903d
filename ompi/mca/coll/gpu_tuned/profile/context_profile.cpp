#include "profile/context_profile.hpp"

#include "rules/model/fingerprint.hpp"

namespace gpu_tuned::profile {
namespace {

CommKey key_of(const CommInfo& comm) {
    Fingerprint ranks;
    for (int rank = 0; rank < comm.ranks && comm.ranks > 1; ++rank) {
        ranks.add(comm.services().rank_in_world(comm.handle, rank));
    }
    return {comm.ranks, comm.predefined && comm.ranks > 1, ranks.value()};
}

Totals totals_of(const Row::Counters& counters, PathSet usual_paths) {
    const std::uint64_t usual_calls = counters.usual_calls.get();
    Totals totals{.calls = counters.calls.get() + usual_calls,
                  .bytes = counters.bytes.get(),
                  .time = Duration(counters.nanoseconds.get()),
                  .waits = counters.waits};
    for (std::size_t path = 0; path < path_names.size(); ++path) {
        totals.calls_by_path[path] =
            counters.calls_by_path[path].get() + ((usual_paths >> path & 1) != 0 ? usual_calls : 0);
    }
    return totals;
}

}  // namespace

ContextProfile::ContextProfile(Profiler& profiler, const CommInfo& comm, CallForm form)
    : profiler_(profiler), comm_(comm), form_(form), key_(key_of(comm)) {
    profiler_.add(*this);
}

ContextProfile::~ContextProfile() { profiler_.retire(*this); }

Row& ContextProfile::row_for(SizeClass size, const Decision& decision, const Policy& policy) {
    const Choice& choice = decision.choice;
    const auto found = std::ranges::find_if(rows_, [&](const Row& row) {
        return row.algorithm == choice.algorithm && row.size == size &&
               row.protocol == choice.protocol && row.source == decision.source;
    });
    if (found != rows_.end()) {
        return *found;
    }
    const auto lock = profiler_.lock();
    Row& row = rows_.emplace_back();
    row.algorithm = choice.algorithm;
    row.protocol = choice.protocol;
    row.size = size;
    row.source = decision.source;
    row.source_text = policy.describe(decision.source);
    return row;
}

// Open MPI makes one up for each new communicator, from its id.
void ContextProfile::note_name() {
    const std::string_view name = comm_.services().name_of(comm_.handle);
    if (!name.empty() && !name.starts_with("MPI COMM")) {
        const auto lock = profiler_.lock();
        add_name(names_, std::string(name));
    }
}

void ContextProfile::set_usual_paths(PathSet paths) {
    if (paths != usual_paths_) {
        const auto lock = profiler_.lock();
        for (Row& row : rows_) {
            row.on_host.count(row.on_host.usual_calls.take(), usual_paths_);
        }
        usual_paths_ = paths;
    }
}

void ContextProfile::add_wait(Row::Counters& counters, int late_rank, Duration wait) {
    const auto lock = profiler_.lock();
    counters.waits[late_rank] += wait;
}

void ContextProfile::add_to(RankProfile& profile) const {
    constexpr std::size_t most_rows = 4096;
    for (const Row& row : rows_) {
        for (const Row::Counters* counters : {&row.on_host, &row.on_device}) {
            const Totals totals = totals_of(*counters, usual_paths_);
            if (totals.calls == 0) {
                continue;
            }
            const RowKey key{key_,
                             row.algorithm->collective,
                             row.size,
                             form_,
                             counters == &row.on_device,
                             std::string(row.algorithm->name),
                             row.protocol,
                             row.source_text};
            if (profile.rows.size() >= most_rows && !profile.rows.contains(key)) {
                profile.unlisted_calls += totals.calls;
                continue;
            }
            profile.rows[key].add(totals);
            for (const std::string& name : names_) {
                add_name(profile.names[key_], name);
            }
        }
    }
}

}  // namespace gpu_tuned::profile
