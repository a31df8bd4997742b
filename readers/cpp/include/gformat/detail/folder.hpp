// Finds the parts in a folder.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include <gformat/error.hpp>

namespace gformat::detail {

/// Every NAME.gf that is not hidden, in a folder that has a part-*.gf. The others are side files.
inline std::vector<std::filesystem::path> parts_in(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> paths;
    bool has_part = false;
    try {
        for (const auto& entry : std::filesystem::directory_iterator(folder)) {
            const std::string name = entry.path().filename().string();
            if (name.ends_with(".gf") && !name.starts_with('.')) {
                paths.push_back(entry.path());
                has_part = has_part || name.starts_with("part-");
            }
        }
    } catch (const std::filesystem::filesystem_error& error) {
        fail(Error::Kind::Io, "cannot read ", Quoted{folder.native()}, ": ", error.code().message().c_str());
    }
    if (!has_part) {
        fail(Error::Kind::Io, "cannot read ", Quoted{folder.native()}, ": it is a folder without any part-*.gf");
    }
    std::sort(paths.begin(), paths.end());
    return paths;
}

} // namespace gformat::detail
