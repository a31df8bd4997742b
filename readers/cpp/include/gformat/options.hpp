// How a File is opened.
#pragma once

#include <cstdint>
#include <optional>

namespace gformat {

struct Options {
    /// The most bytes that one call may allocate for decoded arrays and for validation. A call that needs more throws
    /// Error::Kind::Limit. The default is 1 GiB or 32 times the file's size, whichever is more.
    std::optional<std::uint64_t> memory_limit = std::nullopt;

    /// The most bytes of decoded blocks that lookups, rows and gathers keep for later calls. Only compressed arrays
    /// use any. The indexes of ids that are searched often may take as much again.
    std::uint64_t cache_size = 256U << 20U;

    /// Whether lookups, rows, gathers and values verify each raw block before its first use. Compressed blocks and
    /// Array::read() are verified either way, and Array::view() is not.
    bool verify = true;
};

} // namespace gformat
