#include "rules/formats/rule_builder.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;
using namespace std::string_literals;

namespace {

// Each has its one rule on line 3.
constexpr std::string_view samples[] = {
    "# one\n\nallreduce,0,-1,ring,simple,-1,-1,-1\n",
    "1 2 1\n4 1\n0 4 0 0\n",
    "{\"collectives\":\n{\"allreduce\": [{\"rules\": [\n{\"alg\": 4}]}]}}\n",
};

std::string with_line_ends(std::string_view text, std::string_view end) {
    std::string result;
    while (!text.empty()) {
        result += fmt::format("{}{}", take_until(text, '\n'), end);
    }
    return result;
}

std::string widened(std::string_view text, std::size_t zeros, bool big_endian) {
    std::string result;
    for (const char c : text) {
        result += big_endian ? std::string(zeros, '\0') + c : c + std::string(zeros, '\0');
    }
    return result;
}

template <class Line>
std::string repeated(std::size_t count, Line line) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) {
        text += line(i);
    }
    return text;
}

// Rule i is for 10 i bytes, and on line i + 2.
std::string file_with(std::size_t rules, Format format) {
    if (format == Format::csv) {
        return "\n" + repeated(rules, [](auto i) {
                   return fmt::format("allreduce,{},{},ring,ll,1,-1,-1\n", 10 * i, 10 * i + 9);
               });
    }
    if (format == Format::classic) {
        return fmt::format("1 2 1 1 {}\n{}", rules, repeated(rules, [](auto i) {
                               return fmt::format("{} 4 0 0\n", 10 * i);
                           }));
    }
    return fmt::format("{{\"collectives\": {{\"allreduce\": [{{\"rules\": [\n{}]}}]}}}}",
                       repeated(rules, [](auto i) {
                           return fmt::format("{{\"msg_size_max\": {}, \"alg\": 4}},\n", 10 * i);
                       }));
}

}  // namespace

TEST(loading, every_encoding_gives_the_same_rules_and_lines) {
    for (const std::string_view sample : samples) {
        const std::string dos = with_line_ends(sample, "\r\n");
        for (const std::string& variant :
             {dos, dos + "\x1A", with_line_ends(sample, "\r"), with_line_ends(sample, "\xC2\xA0\n"),
              "\xEF\xBB\xBF" + dos, "\xFF\xFE" + widened(dos, 1, false),
              "\xFE\xFF" + widened(dos, 1, true), widened(dos, 1, false), widened(dos, 1, true),
              "\xFF\xFE\0\0"s + widened(dos, 3, false)}) {
            expect_same_rules(variant, sample);
            expect_equal(outcome(policy_of(variant), allreduce(8)), "ring file:f:3");
        }
    }
    expect_same_rules(
        "# Gr\xF6\xDF"
        "e\nallreduce,0,\xE2\x88\x92"
        "1,ring,simple,-1,-1,-1\n",
        samples[0]);
}

TEST(loading, foreign_characters_take_nothing_with_them) {
    // In Latin-1, the last letter of the comment would begin a sequence of UTF-8.
    expect_same_rules(
        "# caf\xE9\n\nallreduce,\xA0"
        "0,-1,ring,simple,-1,-1,-1\n",
        samples[0]);
    // The second byte of this letter is Latin-1's no-break space.
    expect_contains(
        lines_of(messages_for_job(parse_rules("allreduce,0,8,\xC3\xA0x,ll,1,-1,-1\n", "f"))),
        "'?x'");
    // UTF-16 with no mark, whose second character has no zero byte.
    expect_same_rules("#\0\xC4\x89"s + widened(samples[0].substr(1), 1, false), samples[0]);
    expect_same_rules("\0#\x89\xC4"s + widened(samples[0].substr(1), 1, true), samples[0]);
    // UTF-32 with no mark, whose first character has two bytes that are not zero.
    expect_same_rules("\xC4\x89\0\0"s + widened(samples[0].substr(1), 3, false), samples[0]);
    expect_same_rules("\0\0\x89\xC4"s + widened(samples[0].substr(1), 3, true), samples[0]);
    for (const char* mark : {"\xFF\xFE", "\xFE\xFF", "\xEF\xBB\xBF"}) {
        expect_broken(mark, "f: the file is empty");
    }
}

TEST(loading, refuses_what_is_no_rule_file) {
    expect_broken("", "f: the file is empty");
    expect_broken("Dear colleague,\nplease find the rules attached.\n",
                  "f:1: neither tuner CSV nor");
    expect_broken("PK\3\4", "a workbook or archive");
    expect_broken("1 2\n1\0\0\0"s, "f:2: a zero byte");
    expect_broken(
        "\xFF\xFE"
        "1\0"
        "2"s,
        "cut short in the middle of a character");
    expect_contains(lines_of(messages_for_job(load_rules("/no/such/file"))),
                    "/no/such/file: cannot be read: No such file or directory");
    expect_contains(lines_of(messages_for_job(load_rules("/"))),
                    "/: cannot be read: Is a directory");
}

TEST(loading, a_job_prints_a_bounded_number_of_lines) {
    const auto lines = messages_for_job(parse_rules(
        repeated(50'000, [](auto /*i*/) { return "allreduce,0,8,\33[2J,ll,1,-1,-1\n"; }), "f"));
    ck_assert_uint_eq(lines.size(), 11);
    expect_contains(lines[9], "f:10: unknown allreduce algorithm '?[2J'");
    expect_contains(lines[10], "f: 49990 more errors");
}

TEST(limits, rules) {
    for (const Format format : {Format::csv, Format::classic, Format::json}) {
        const Policy policy = policy_of(file_with(max_rules, format));
        expect_equal(outcome(policy, allreduce(999'990)), "ring file:f:100001");
        expect_broken(file_with(max_rules + 1, format),
                      "f:100002: more than the limit of 100000 rules");
    }
}

TEST(limits, bytes) {
    std::string text(samples[0]);
    text.resize(max_file_bytes, ' ');
    expect_same_rules(text, samples[0]);
    expect_broken(text + " ", "f: larger than the limit of 16 MiB");
}

TEST(limits, json_depth) {
    const auto nested = [](std::size_t depth) {
        return fmt::format("{{\"collectives\": {{}}, \"comment\": {}{}}}",
                           std::string(depth - 1, '['), std::string(depth - 1, ']'));
    };
    ck_assert(rules_of(nested(64))->rules().empty());
    expect_broken(nested(65), "f:1: nested deeper than the limit of 64");
    expect_broken(std::string(1'000'000, '['), "f:1: nested deeper than the limit of 64");
}
