#include "rules/convert.hpp"

#include <random>

#include "probes.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

// Valid files whose rules overlap often. Half of them keep to what every format can express.
class RandomFile {
public:
    explicit RandomFile(unsigned seed) : random_(seed * 7919UL), is_plain_(seed % 2 == 0) {}

    std::string text(Format format) {
        const Collective collective = pick(
            {Collective::allreduce, Collective::reduce, Collective::bcast, Collective::allgatherv});
        algorithms_ = algorithms_of(collective);
        if (format == Format::csv) {
            return "coll,min,max,algo,proto,channels,nodes,ranks,numPipeOps,regBuff,memory\n" +
                   some([&] { return csv_line(collective); });
        }
        if (format == Format::classic) {
            return fmt::format("rule-file-version-2\n1 {} 2\n{}{}", index_of(collective),
                               classic_block(), classic_block());
        }
        return fmt::format("{{\"collectives\": {{\"{}\": [\n{}]}}}}", name_of(collective),
                           some([&] { return json_block(); }));
    }

private:
    template <class Value>
    Value pick(std::initializer_list<Value> values) {
        return values.begin()[random_() % values.size()];
    }
    // The first value, in a plain file.
    const char* fancy(std::initializer_list<const char*> values) {
        return is_plain_ ? *values.begin() : pick(values);
    }
    template <class Make>
    std::string some(Make make) {
        std::string text;
        for (auto count = 1 + random_() % 4; count > 0; --count) {
            text += make();
        }
        return text;
    }
    const Algorithm& algorithm() { return algorithms_[random_() % algorithms_.size()]; }

    std::string csv_line(Collective collective) {
        const std::string choice = random_() % 8 == 0
                                       ? pick({"default,default,-1", "nvls,simple,1"})
                                       : fmt::format("{},{}", algorithm().name,
                                                     fancy({"default,-1", "ll,2", "simple,99"}));
        return fmt::format("{},{},{},{},{},{},{},{},{}\n", name_of(collective), pick({0, 0, 8, 64}),
                           pick({64, 99, -1}), choice, fancy({"-1", "-1", "1", "2"}),
                           pick({-1, -1, 2, 4}), pick({-1, -1, 1, 2}),
                           fancy({"-1", "-1", "0", "1"}), fancy({"", "any", "host", "device"}));
    }

    std::string classic_block() {
        const auto rule = [&](int size) {
            return fmt::format("{} {} {}\n", size, pick({0, 1, 1}) * algorithm().number,
                               fancy({"0 0", "3 0", "0 512 4"}));
        };
        return fmt::format("{} 3\n{}{}{}", pick({1, 2, 4, 9}), rule(0), rule(pick({8, 64})),
                           rule(pick({8, 99})));
    }

    std::string json_block() {
        const auto rule = [&] {
            return fmt::format("{{\"msg_size_min\": {}, \"msg_size_max\": {}, \"alg\": {}{}}},\n",
                               pick({0, 0, 8, 64}), pick({64, 99, -1}),
                               pick({0, 1, 1, 1}) * algorithm().number,
                               fancy({"", R"(, "faninout": 3)", R"(, "persistent": true)",
                                      R"(, "memory": "host")", R"(, "memory": "device")"}));
        };
        return fmt::format(
            "{{\"comm_size_min\": {}, \"comm_size_max\": {}{}, \"rules\": [\n{}]}},\n",
            pick({0, 0, 2, 4}), pick({4, 9, -1}),
            fancy({"", R"(, "nodes": 2)", R"(, "comm_rank_distribution": "one-per-node")"}),
            some(rule));
    }

    std::minstd_rand random_;
    bool is_plain_;
    std::span<const Algorithm> algorithms_;
};

constexpr Format formats[] = {Format::csv, Format::classic, Format::json};

std::string refusal(std::string_view text, Format target, Fidelity fidelity = Fidelity::exact) {
    const ConvertedRules conversion = convert_rules(*rules_of(text), target, fidelity);
    return conversion.text ? "converted" : lines_of(conversion.diagnostics);
}

}  // namespace

TEST(convert, random_files_decide_alike_in_every_format) {
    constexpr int seeds = 150;
    for (const Format source : formats) {
        std::array<int, std::size(formats)> converted{};
        for (unsigned seed = 1; seed <= seeds; ++seed) {
            const std::string text = RandomFile(seed).text(source);
            const auto rules = rules_of(text);
            std::string faults = check_index(rules);
            for (const Format target : formats) {
                faults +=
                    check_conversion(rules, target, converted[static_cast<std::size_t>(target)]);
            }
            ck_assert_msg(faults.empty(), "%.2500s\nfrom\n%.1200s", faults.c_str(), text.c_str());
        }
        ck_assert_int_eq(converted[static_cast<std::size_t>(source)], seeds);
        ck_assert_int_gt(*std::min_element(converted.begin(), converted.end()), seeds / 4);
    }
}

TEST(convert, names_what_the_target_cannot_express) {
    using enum Format;
    const std::tuple<const char*, Format, const char*> cases[] = {
        {"allreduce,0,8,ring,ll,-1,-1,-1", classic, "f:1: classic cannot express a protocol"},
        {"allreduce,0,8,ring,default,2,-1,-1", classic, "f:1: classic cannot express channels"},
        {"allreduce,0,8,ring,default,-1,2,-1", classic, "a condition on nodes"},
        {"allreduce,0,8,ring,default,-1,-1,-1,-1,1", classic, "a condition on persistent calls"},
        {"allreduce,0,8,ring,*,*,*,*\nallreduce,0,9,tree,*,*,*,*", classic,
         "f:2: classic cannot express a second choice"},
        {"reduce_local,0,8,local,default,-1,-1,-1", classic, "reduce_local, which has no id"},
        {"scan,0,8,linear,ll,-1,-1,-1", json, "CSV and coll/tuned measure scan differently"},
        {"1 7 1 1 1 0 2 3 0", csv, "f:1: csv cannot express a fanout"},
        {"1 2 2 1 1 0 4 0 0 999999 1 0 3 0 0", csv, "within the limit of 100000"},
    };
    for (const auto& [text, target, cause] : cases) {
        expect_contains(refusal(text, target), cause);
    }
}

TEST(convert, may_drop_details_but_never_conditions) {
    const ConvertedRules conversion = convert_rules(*rules_of("allreduce,0,8,ring,ll,2,-1,-1"),
                                                    Format::classic, Fidelity::drop_details);
    expect_same_rules(conversion.text.value_or(""), "1 2 1 1 2  0 4 0 0  9 0 0 0");
    expect_contains(lines_of(conversion.diagnostics), "a protocol; left out");
    expect_contains(
        refusal("allreduce,0,8,ring,ll,2,2,-1", Format::classic, Fidelity::drop_details),
        "a condition on nodes");
}
