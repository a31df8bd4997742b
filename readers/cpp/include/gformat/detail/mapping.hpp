// A read-only map of a file.
#pragma once

#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <gformat/detail/bytes.hpp>
#include <gformat/detail/preamble.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

struct Mapping {
    std::shared_ptr<void> owner;
    Bytes bytes;
    /// A copy made before the file was measured. An update appends and then writes a slot, so what these slots
    /// commit lies inside `bytes`, whereas the slots in the map may already be newer.
    std::vector<std::byte> preamble;
};

class Descriptor {
public:
    // O_NONBLOCK keeps a named pipe from blocking the call.
    explicit Descriptor(const char* path) : number_(::open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (number_ >= 0) {
            ::close(number_);
        }
    }

    [[nodiscard]] int number() const { return number_; }

private:
    int number_;
};

inline Mapping map_file(const std::filesystem::path& path) {
    const auto expect = [&](bool success) {
        if (!success) {
            const std::string reason = std::generic_category().message(errno);
            fail(Error::Kind::Io, "cannot read ", Quoted{path.native()}, ": ", reason.c_str());
        }
    };
    const Descriptor file(path.c_str());
    expect(file.number() >= 0);
    struct stat status {};
    expect(::fstat(file.number(), &status) == 0);
    if (!S_ISREG(status.st_mode)) {
        fail(Error::Kind::Io, "cannot read ", Quoted{path.native()}, ": not a regular file");
    }

    Mapping mapping;
    mapping.preamble.resize(preamble_size);
    const ssize_t count = ::pread(file.number(), mapping.preamble.data(), preamble_size, 0);
    expect(count >= 0);
    mapping.preamble.resize(static_cast<std::size_t>(count));

    expect(::fstat(file.number(), &status) == 0);
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > 0) {
        void* address = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number(), 0);
        expect(address != MAP_FAILED);
        mapping.owner = std::shared_ptr<void>(address, [size](void* start) { ::munmap(start, size); });
        mapping.bytes = {static_cast<const std::byte*>(address), size};
    }
    return mapping;
}

} // namespace gformat::detail
