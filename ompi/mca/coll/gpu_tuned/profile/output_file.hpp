#pragma once

#include <string>
#include <string_view>

#include "common/descriptor.hpp"

namespace gpu_tuned::profile {

// A file that is written from its start. It is locked, since after a time-out several ranks may
// write it. Throws std::system_error.
class OutputFile {
public:
    explicit OutputFile(std::string path);

    void write(std::string_view text);

private:
    void require(bool succeeded) const;

    std::string path_;
    Descriptor file_;
};

}  // namespace gpu_tuned::profile
