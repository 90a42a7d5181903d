#include "bridge/parameter_faults.hpp"

#include <algorithm>

#include "bridge/guard.hpp"
#include "common/text.hpp"
#include "decision/parameters.hpp"

using namespace gpu_tuned;

gpu_tuned_status gpu_tuned_load_parameters(gpu_tuned_settings* settings, gpu_tuned_register* add) {
    return guarded("reading the parameters", [&] {
        for (const ParameterFault& fault : read_parameters(*settings, add)) {
            std::string text = fmt::format("coll_gpu_tuned_{}={} is ignored: {}", fault.name,
                                           fault.text, fault.cause);
            if (std::ranges::count(parameter_faults, text) == 0) {  // MPI_T may register them too
                parameter_faults.push_back(std::move(text));
            }
        }
    });
}

const char* gpu_tuned_collective_name(gpu_tuned_collective collective) {
    return name_of(static_cast<Collective>(collective)).data();
}
