// What the writers of the three formats share.
#pragma once

#include "rules/convert.hpp"
#include "rules/formats/rule_builder.hpp"

namespace gpu_tuned {

// Thrown for a rule whose matching the target cannot express.
struct Inexpressible {
    int line;
    std::string what;
};

// Rules as coll/tuned arranges them: a communicator has the first block that contains it.
struct RuleBlock {
    Scope scope;
    int line = 0;
    std::vector<const Rule*> rules;  // without those that can never be taken
};

class RuleWriter {
public:
    RuleWriter(const RuleSet& source, Format target, Fidelity fidelity)
        : source_(source), target_(target), fidelity_(fidelity) {}

    [[nodiscard]] const RuleSet& source() const { return source_; }
    std::vector<RuleBlock> blocks_of(Collective collective);

    // The rule's details, without those that its algorithm ignores.
    static OptionalParams effective_details(const Rule& rule);
    // Call it for each rule written: a few rules for several communicators can become very many.
    void count_rule(const Rule& rule);

    // Each of these is reported once, at the first rule that it concerns.
    void lose(const Rule& rule, std::string_view what);
    void note(int line, const std::string& text);

    std::vector<Diagnostic> take_diagnostics() { return std::move(diagnostics_); }

private:
    void warn_once(Diagnostic::Severity severity, int line, const std::string& text);
    bool is_live(const Rule& rule);
    std::vector<RuleBlock> blocks_from_csv(const std::vector<const Rule*>& rules);

    const RuleSet& source_;
    Format target_;
    Fidelity fidelity_;
    std::size_t rules_written_ = 0;
    std::vector<Diagnostic> diagnostics_;
};

std::string write_csv(RuleWriter& writer);
std::string write_classic(RuleWriter& writer);
std::string write_json(RuleWriter& writer);

// Our own, in the order in which they follow NCCL's.
struct CsvColumns {
    bool segment = false;
    bool memory = false;
};

// Without their newlines. A line has a rule's first rank count only, and no fanout or max_requests.
// One that was tuned for NCCL gets no segment size, which would change its meaning.
std::string csv_header(CsvColumns columns);
std::string csv_line(const Rule& rule, std::string_view collective, CsvColumns columns);

// Notes it if the algorithm is not one of coll/tuned's.
void note_if_unknown_to_tuned(RuleWriter& writer, const Rule& rule);
inline constexpr int first_own_algorithm_number = 32;

}  // namespace gpu_tuned
