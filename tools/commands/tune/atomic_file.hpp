// Edits a file that other jobs may read or edit meanwhile.
#pragma once

#include <functional>
#include <string>

namespace gpu_tuned::tune {

// Replaces a file's content by edit(content), which is "" if there is no file. Whenever the process
// dies, the file is whole: the old one or the new. Its permissions stay, and so does a link to it.
// Throws std::runtime_error.
void edit_atomically(const std::string& path,
                     const std::function<std::string(const std::string&)>& edit);

// Copies the file to the first free one of PATH.~1~, PATH.~2~ and so on, and returns that name.
std::string keep_copy(const std::string& path);

// Returns the content, and throws if that would fail for want of access. Changes nothing.
std::string read_for_editing(const std::string& path);

}  // namespace gpu_tuned::tune
