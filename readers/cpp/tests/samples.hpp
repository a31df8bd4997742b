// The files that tests read: those of the conformance suite, and changed copies on disk.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <unistd.h>

#include <gformat/reader.hpp>

namespace gformat::test {

using Content = std::vector<std::byte>;
using Kind = Error::Kind;
using Numbers = std::vector<std::uint64_t>;

inline std::filesystem::path sample_path(const std::string& name) {
    return std::filesystem::path(GFORMAT_CONFORMANCE) / name;
}

inline Content content_of(const std::filesystem::path& path) {
    Content content(std::filesystem::file_size(path));
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char*>(content.data()), static_cast<std::streamsize>(content.size()));
    return content;
}

inline Content sample(const std::string& name) { return content_of(sample_path(name)); }

inline std::vector<std::filesystem::path> samples_in(const std::string& folder) {
    std::vector<std::filesystem::path> paths;
    for (const auto& entry : std::filesystem::directory_iterator(sample_path(folder))) {
        if (entry.path().extension() == ".gf") {
            paths.push_back(entry.path());
        }
    }
    if (paths.empty()) {
        throw std::logic_error("no files in " + folder);
    }
    return paths;
}

inline std::string rule_of(const std::filesystem::path& invalid) {
    const std::string name = invalid.filename().string();
    return name.substr(0, name.find('-'));
}

inline File open_valid(const std::string& name, const Options& options = {}) {
    return File::open(sample_path("valid/" + name + ".gf"), options);
}

inline const NodeType& first_type(const File& file) { return file.graph().node_types.at(0); }
inline const Layout& first_layout(const File& file) { return file.graph().relations.at(0).layout(); }

class ScratchFile {
public:
    explicit ScratchFile(std::span<const std::byte> content)
        : path_((std::filesystem::temp_directory_path() / "gformat-test-XXXXXX").string()) {
        ::close(::mkstemp(path_.data()));
        write(0, content);
    }
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile() { ::unlink(path_.c_str()); }

    [[nodiscard]] const std::string& path() const { return path_; }

    void write(std::uint64_t offset, std::span<const std::byte> bytes) const {
        std::fstream out(path_, std::ios::binary | std::ios::in | std::ios::out);
        out.seekp(static_cast<std::streamoff>(offset));
        out.write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
        if (!out.flush()) {
            throw std::logic_error("cannot write " + path_);
        }
    }

private:
    std::string path_;
};

class ScratchFolder {
public:
    ScratchFolder() : path_((std::filesystem::temp_directory_path() / "gformat-test-XXXXXX").string()) {
        if (::mkdtemp(path_.data()) == nullptr) {
            throw std::logic_error("cannot make " + path_);
        }
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;
    ~ScratchFolder() { std::filesystem::remove_all(path_); }

    [[nodiscard]] const std::string& path() const { return path_; }

    void put(const std::string& name, std::span<const std::byte> content) const {
        std::filesystem::copy_file(ScratchFile(content).path(), path_ + "/" + name);
    }

private:
    std::string path_;
};

} // namespace gformat::test
