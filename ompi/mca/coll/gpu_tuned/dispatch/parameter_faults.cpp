#include "dispatch/parameter_faults.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "decision/formats/values.hpp"
#include "dispatch/guard.hpp"

std::vector<std::string>& gpu_tuned::parameter_faults() {
    static std::vector<std::string> faults;
    return faults;
}

using namespace gpu_tuned;

void gpu_tuned_reject_parameter(const char* name, const char* text, const char* cause) {
    guarded("reading the parameters", [&] {
        std::string fault = concat("coll_gpu_tuned_", name, "=", text, " is ignored: ", cause);
        if (std::ranges::count(parameter_faults(), fault) == 0) {  // MPI_T may register them too
            parameter_faults().push_back(std::move(fault));
        }
    });
}

bool gpu_tuned_read_number(const char* name, const char* text, size_t most, size_t* value) {
    bool valid = false;
    guarded("reading the parameters", [&] {
        try {
            *value = parse_size("the value", text);
            valid = *value <= most;
            if (!valid) {
                gpu_tuned_reject_parameter(name, text, concat("the most is ", most).c_str());
            }
        } catch (const BadValue& bad) {
            gpu_tuned_reject_parameter(name, text, bad.cause.c_str());
        }
    });
    return valid;
}
