#include "rules/discovery.hpp"

#include <cstdlib>
#include <filesystem>

#include "site.hpp"
#include "support.hpp"

using namespace gpu_tuned;
using namespace gpu_tuned::test;

namespace {

std::string found(const std::string& architecture) {
    return discover_rule_file({"lib", "share", architecture}).value_or("nothing");
}

}  // namespace

TEST(discovery, each_place_comes_before_the_next) {
    const Site site;
    site.add("lib/tuner/rccl_tuner_gfx950.csv");
    site.add("lib/tuner/example.csv");
    expect_equal(found("gfx942"), "nothing");
    setenv("NCCL_TUNER_CONFIG_FILE", "mine.conf", 1);
    for (const char* path :
         {"rocm/share/rccl/tuner/rccl_tuner.csv", "rocm/share/rccl/tuner/rccl_tuner_gfx942.csv",
          "share/tuner/rccl_tuner.csv", "share/tuner/rccl_tuner_gfx942.csv",
          "lib/tuner/rccl_tuner.csv", "lib/tuner/rccl_tuner_gfx942.csv", "mine.conf"}) {
        site.add(path);
        expect_equal(found("gfx942:sramecc+:xnack-"), path);
    }
    setenv("NCCL_TUNER_PLUGIN", "None", 1);
    expect_equal(found("gfx942"), "nothing");
}

TEST(discovery, only_rocms_file_is_for_kernels_alone) {
    const Site site;
    const auto part = [] {
        return load_discovered_rules({"lib", "share", ""}).rules->kernel_only();
    };
    site.add("rocm/share/rccl/tuner/rccl_tuner.csv");
    ck_assert(part() == KernelOnly::everything);
    site.add("share/tuner/rccl_tuner.csv");
    ck_assert(part() == KernelOnly::nccl_params);
    site.add("mine.conf");
    setenv("NCCL_TUNER_CONFIG_FILE", "mine.conf", 1);
    ck_assert(part() == KernelOnly::nccl_params);
}

TEST(discovery, an_unknown_architecture_takes_the_first_in_sorted_order) {
    const Site site;
    site.add("lib/tuner/example.csv");
    site.add("lib/tuner/rccl_tuner.csv.bak");
    site.add("lib/tuner/rccl_tuner_a.csv/a_directory");
    for (const char* path : {"share/tuner/rccl_tuner.csv", "lib/tuner/rccl_tuner_gfx950.csv",
                             "lib/tuner/rccl_tuner_gfx90a.csv", "lib/tuner/rccl_tuner.csv"}) {
        site.add(path);
        expect_equal(found(""), path);
    }
}

TEST(discovery, a_missing_configured_file_is_reported_and_the_search_goes_on) {
    const Site site;
    const SearchPlaces places{"lib", "share", ""};
    ck_assert(load_discovered_rules(places).diagnostics.empty());
    site.add("share/tuner/rccl_tuner.csv");
    setenv("NCCL_TUNER_CONFIG_FILE", "gone.conf", 1);
    const LoadedRules loaded = load_discovered_rules(places);
    expect_equal(loaded.rules->path(), "share/tuner/rccl_tuner.csv");
    expect_equal(lines_of(messages_for_job(loaded)),
                 "gone.conf: NCCL_TUNER_CONFIG_FILE names no readable file; trying "
                 "share/tuner/rccl_tuner.csv\n");
    setenv("NCCL_TUNER_PLUGIN", "none", 1);
    ck_assert(load_discovered_rules(places).diagnostics.empty());
}
