#pragma once

#include <string>
#include <string_view>

#include "common/descriptor.hpp"

namespace gpu_tuned {

// Replaces a file once it is whole, since others may read or write it meanwhile, and the writer may
// be killed. Its permissions stay, and so does a link to it. A pipe or device is written directly.
// Throws std::system_error.
class OutputFile {
public:
    explicit OutputFile(std::string path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    void write(std::string_view text);
    void finish();

private:
    int open_file();
    void require(bool succeeded, const char* action = "cannot write ") const;

    std::string path_;
    std::string temporary_;  // empty if there is none
    Descriptor file_;
};

}  // namespace gpu_tuned
