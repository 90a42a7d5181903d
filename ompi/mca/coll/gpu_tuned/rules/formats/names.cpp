#include "rules/formats/values.hpp"

namespace gpu_tuned {

Protocol parse_protocol(std::string_view text) {
    if (const auto protocol = find_named<Protocol>(protocol_names, lower_case(text))) {
        return *protocol;
    }
    throw unknown_protocol(text);
}

BadValue unknown_protocol(std::string_view text) {
    return {fmt::format("unknown protocol {} (known: ll, ll128, simple)", in_quotes(text))};
}

std::optional<MemoryKind> find_memory(std::string_view text) {
    const std::string name = lower_case(text);
    if (name == "cpu" || name == "gpu") {
        return name == "cpu" ? MemoryKind::host : MemoryKind::device;
    }
    return find_named<MemoryKind>(memory_kind_names, name);
}

std::optional<MemoryKind> parse_memory(std::string_view text) {
    const auto memory = find_memory(text);
    if (!memory && !text.empty() && !is_wildcard(text)) {
        throw BadValue{
            fmt::format("unknown memory {} (known: host, device, any)", in_quotes(text))};
    }
    return memory;
}

std::optional<Collective> find_collective(std::string_view text) {
    std::string name = lower_case(text);
    std::erase_if(name, [](char c) { return c == '_' || c == '-' || c == ' '; });
    if (name == "broadcast") {
        return Collective::bcast;
    }
    static const auto keys = [] {
        std::array<std::string, collective_count> all;
        std::transform(collective_names.begin(), collective_names.end(), all.begin(), squeezed);
        return all;
    }();
    return find_named<Collective>(keys, name);
}

const Algorithm* find_algorithm_in_any_case(Collective collective, std::string_view name) {
    std::string lower = lower_case(name);
    if (const Algorithm* algorithm = find_algorithm(collective, lower)) {
        return algorithm;
    }
    std::replace_if(lower.begin(), lower.end(), [](char c) { return c == ' ' || c == '-'; }, '_');
    return find_algorithm(collective, lower);
}

BadValue unknown_algorithm(Collective collective, std::string_view text) {
    std::string known;
    for (const Algorithm& algorithm : algorithms_of(collective)) {
        known += fmt::format("{}{}", known.empty() ? "" : ", ", algorithm.name);
    }
    return {fmt::format("unknown {} algorithm {} (known: {})", name_of(collective), in_quotes(text),
                        known)};
}

const Algorithm* parse_algorithm(Collective collective, std::string_view text) {
    const bool is_number = !text.empty() && (is_digit(text[0]) || text[0] == '+');
    const int number = is_number ? parse_count("algorithm", text) : -1;
    if (number == 0 || lower_case(text) == "ignore") {
        return nullptr;
    }
    const Algorithm* algorithm = is_number ? find_algorithm(collective, number)
                                           : find_algorithm_in_any_case(collective, text);
    if (algorithm == nullptr) {
        throw unknown_algorithm(collective, text);
    }
    return algorithm;
}

void reject_params_without_algorithm(const Rule& rule) {
    if (rule.defers() && (rule.params.protocol || rule.params.channels > 0)) {
        throw BadValue{"a protocol or channels need an algorithm"};
    }
}

}  // namespace gpu_tuned
