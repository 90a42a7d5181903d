#include "gpusim/core/line_table.hpp"

#include "unit/harness.hpp"

namespace {

struct Line {
    hipsim::Address start;
    std::size_t number;
};

// As far apart as the lines of one block in a grid that strides.
hipsim::Address address_of_line(std::size_t number) { return (number + 1) * 3072 + 16; }

}  // namespace

TEST(line_table, finds_exactly_its_lines_as_it_grows_and_shrinks) {
    constexpr std::size_t count = 3000;
    hipsim::LineTable<Line> table;
    ck_assert_ptr_null(table.find(0));
    for (int uses = 0; uses < 2; ++uses) {
        for (std::size_t number = 0; number < count; ++number) {
            Line& line = table.add(address_of_line(number));
            ck_assert_uint_eq(line.number, 0);
            line.number = number;
        }
        table.erase_if([](const Line& line) { return line.number % 3 == 1; });
        for (std::size_t number = 0; number < count; ++number) {
            const Line* line = table.find(address_of_line(number) + 47);
            ck_assert(number % 3 == 1 ? line == nullptr : line->number == number);
            ck_assert_ptr_null(table.find(address_of_line(number) + 48));
        }
        table.clear();
        ck_assert(table.empty() && table.find(address_of_line(0)) == nullptr);
    }
}
