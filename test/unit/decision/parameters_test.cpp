#include "decision/parameters.hpp"

#include <cstdlib>

#include "common/text.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

// The faults, with that one variable in the environment.
std::string read_with(std::string_view name, const char* text, gpu_tuned_settings& settings) {
    const std::string variable = fmt::format("OMPI_MCA_coll_gpu_tuned_{}", name);
    setenv(variable.c_str(), text, 1);
    std::string faults;
    for (const ParameterFault& fault : read_parameters(settings)) {
        faults += fmt::format("{}={}: {}", fault.name, fault.text, fault.cause);
    }
    unsetenv(variable.c_str());
    return faults;
}

}  // namespace

TEST(parameters, a_faulty_value_keeps_the_default) {
    gpu_tuned_settings settings{};
    expect_equal(read_with("timeout", "-5", settings), "timeout=-5: the least is 0");
    ck_assert_int_eq(settings.timeout, 600);
    expect_equal(read_with("priority", "2G", settings), "priority=2G: the most is 2147483647");
    ck_assert_int_eq(settings.priority, 80);
    expect_contains(read_with("ipc_min_bytes", "-1", settings), "is negative");
    ck_assert_uint_eq(settings.ipc_min_bytes, 4096);
    expect_equal(read_with("priorty", "9", settings), "priorty=9: there is no such parameter");
}

TEST(parameters, a_timeout_has_units_of_time) {
    gpu_tuned_settings settings{};
    for (const auto& [text, seconds] : {std::pair{"90", 90},
                                        {"30s", 30},
                                        {"5m", 300},
                                        {"5 min", 300},
                                        {"1.5H", 5400},
                                        {"0.2", 1},
                                        {"0", 0}}) {
        expect_equal(read_with("timeout", text, settings), "");
        ck_assert_int_eq(settings.timeout, seconds);
    }
    for (const char* text : {"5k", "100ms", "soon", "nan", "inf", "999999h"}) {
        expect_contains(read_with("timeout", text, settings), "seconds");
        ck_assert_int_eq(settings.timeout, 600);
    }
}

TEST(parameters, a_second_reading_starts_from_the_defaults) {
    gpu_tuned_settings settings{};
    expect_equal(read_with("bcast_algorithm_protocol", "LL128", settings), "");
    ck_assert_int_eq(settings.forced[index_of(Collective::bcast)].protocol, 2);
    expect_equal(read_with("priority", "-1", settings), "");
    ck_assert_int_eq(settings.priority, -1);
    ck_assert_int_eq(settings.forced[index_of(Collective::bcast)].protocol, 0);
}
