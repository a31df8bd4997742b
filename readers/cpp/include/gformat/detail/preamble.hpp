// The preamble and its slots: rules P1 to P7.
#pragma once

#include <algorithm>
#include <cstdint>

#include <gformat/detail/bytes.hpp>
#include <gformat/error.hpp>

namespace gformat::detail {

inline constexpr std::uint64_t preamble_size = 4160;
inline constexpr std::uint64_t slot_a_offset = 64;
inline constexpr std::uint64_t slot_b_offset = 4096;
inline constexpr std::uint64_t max_header_size = 1U << 30U;

struct Slot {
    std::uint64_t generation;
    std::uint64_t header_offset;
    std::uint64_t header_size;
    std::uint64_t header_checksum;
    std::uint64_t committed;
    std::uint64_t own_checksum;

    bool operator==(const Slot&) const = default;
};

inline std::uint64_t slot_checksum(const Slot& slot) {
    return checksum(std::as_bytes(std::span(&slot, 1)).first(offsetof(Slot, own_checksum)));
}

inline bool is_valid(const Slot& slot) { return slot.generation != 0 && slot.own_checksum == slot_checksum(slot); }

inline Slot newer_of(const Slot& a, const Slot& b) {
    require(is_valid(a) || is_valid(b), "P4", "neither slot is valid");
    if (!is_valid(a)) {
        return b;
    }
    if (!is_valid(b)) {
        return a;
    }
    require(a.generation != b.generation || a == b, "P5", "two slots of generation ", a.generation, " differ");
    return b.generation > a.generation ? b : a;
}

/// `start` holds the whole preamble, or all of a shorter file.
inline Slot current_slot(Bytes start, std::uint64_t file_size) {
    require(as_text(start).starts_with("\x89GFMT\r\n\x1A"), "P1", "not a gformat file: the magic is missing");
    require(start.size() >= preamble_size, "P2", "the file ends inside the preamble");
    const auto version = load<std::uint32_t>(start, 8);
    require(version == 1, "P3", "the format version is ", version, ", and this reader knows version 1");

    const Slot slot = newer_of(load<Slot>(start, slot_a_offset), load<Slot>(start, slot_b_offset));
    require(file_size >= slot.committed, "P6", "the file has ", file_size, " of its ", slot.committed, " bytes");
    const bool may_start_there = slot.header_offset % 8 == 0 && slot.header_offset >= preamble_size;
    const bool may_have_that_size = slot.header_size >= 8 && slot.header_size <= max_header_size;
    const bool is_committed = fits(slot.header_offset, slot.header_size, slot.committed);
    require(may_start_there && may_have_that_size && is_committed, "P7", "a header cannot have ", slot.header_size,
            " bytes at offset ", slot.header_offset);
    return slot;
}

} // namespace gformat::detail
