// What has to hold of every call, whatever the content of the file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <gformat/error.hpp>

namespace gformat::fuzz {

inline constexpr std::uint64_t memory_limit = 16U << 20U;
inline constexpr std::uint64_t cache_size = 16U << 10U; // small, so that blocks are dropped too

inline void promise(bool kept, const char* what) {
    if (!kept) {
        throw std::logic_error(std::string("broken promise: ") + what);
    }
}

inline void promise_printable(std::string_view message) {
    const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
    promise(!message.empty() && std::all_of(message.begin(), message.end(), is_printable), "a message is printable");
}

/// Runs one call. Returns "" if it succeeds, the rule if it reports one, and else "other".
template <class Call> std::string attempt(bool known_valid, Call call) {
    try {
        call();
        return "";
    } catch (const Error& error) {
        const bool is_invalid = error.kind() == Error::Kind::Invalid;
        promise_printable(error.what());
        promise(error.kind() != Error::Kind::Usage, "a right call is no usage error");
        promise(is_invalid != error.rule().empty(), "an invalid file has a rule");
        promise(!known_valid || !is_invalid, "a validated file breaks no rule later");
        return is_invalid ? std::string(error.rule()) : "other";
    }
}

/// A few nodes from both ends and the middle of the first partitions, since a type may have 2^62.
inline std::vector<std::uint64_t> some_nodes(std::span<const std::uint64_t> bounds) {
    constexpr std::size_t most_partitions = 3;
    std::vector<std::uint64_t> nodes;
    for (std::size_t p = 0; p + 1 < bounds.size() && p < most_partitions; ++p) {
        const std::uint64_t count = bounds[p + 1] - bounds[p];
        if (count > 0) {
            nodes.insert(nodes.end(), {bounds[p], bounds[p] + count / 2, bounds[p + 1] - 1});
        }
    }
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
}

} // namespace gformat::fuzz
