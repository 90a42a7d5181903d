// What the ranks of doctor's job report. Each value is a line on standard error, written at once,
// so a job that crashes or hangs still shows how far it came.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gpu_tuned::doctor {

enum class ProbeKey : std::uint8_t {
    stage,          // what the job is about to do
    ranks,          // in MPI_COMM_WORLD
    library,        // the path of libmpi
    component,      // the file that Open MPI has loaded
    parameter,      // "NAME=VALUE", for each one that is in force and concerns us
    runtime,        // the GPU runtime's version and path
    no_runtime,     // why there is none
    gpu,            // the model of each
    served,         // each collective that gpu_tuned ran
    not_served,     // and each that it did not
    shared_region,  // the ranks have mapped one
    wrong_sums,     // on buffers of this kind of memory
    gpu_sums,       // were made
    pml_support,    // for the runtime's memory, as the component's variable gives it
    gpu_aware_pml,  // is in use
};

void print_probe_line(ProbeKey key, std::string_view value = {});

class ProbeReport {
public:
    explicit ProbeReport(std::string_view output);

    [[nodiscard]] bool has(ProbeKey key) const { return values_.contains(key); }
    [[nodiscard]] std::vector<std::string> all(ProbeKey key) const;
    [[nodiscard]] std::string last(ProbeKey key) const;  // or ""
    [[nodiscard]] const auto& parameters() const { return parameters_; }
    [[nodiscard]] std::string parameter(std::string_view name) const;  // or ""

    // Removes and returns the component's messages that contain `phrase`.
    std::vector<std::string> take_notices(std::string_view phrase);
    // The lines of mpirun, Open MPI and the runtime.
    [[nodiscard]] const std::vector<std::string>& other_lines() const { return other_lines_; }

private:
    void parse_line(std::string_view line);

    std::multimap<ProbeKey, std::string> values_;
    std::map<std::string, std::string, std::less<>> parameters_;
    std::vector<std::string> notices_;
    std::vector<std::string> other_lines_;
};

}  // namespace gpu_tuned::doctor
