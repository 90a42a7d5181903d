#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "harness.hpp"

namespace gpu_tuned::test {

// An empty directory that is the current one, and an environment that points into it.
class Site {
public:
    Site() : root_(std::filesystem::temp_directory_path() / "gpu_tuned_discovery_XXXXXX") {
        ck_assert_ptr_nonnull(mkdtemp(root_.data()));
        std::filesystem::current_path(root_);
        setenv("ROCM_PATH", "rocm", 1);
        unsetenv("NCCL_TUNER_CONFIG_FILE");
        unsetenv("NCCL_TUNER_PLUGIN");
    }
    Site(const Site&) = delete;
    Site& operator=(const Site&) = delete;
    ~Site() {
        std::error_code ignored;
        std::filesystem::remove_all(root_, ignored);
    }

    void add(const std::string& path,
             std::string_view text = "allreduce,0,-1,ring,ll,1,-1,-1\n") const {
        const std::filesystem::path full = std::filesystem::path(root_) / path;
        std::filesystem::create_directories(full.parent_path());
        std::ofstream(full) << text;
    }

private:
    std::string root_;
};

}  // namespace gpu_tuned::test
