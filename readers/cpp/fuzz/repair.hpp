// Makes the checksums of a mutated file right again, so that the mutation reaches the checks behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include <gformat/reader.hpp>

namespace gformat::fuzz {

using Buffer = std::span<std::byte>;

template <class T> void put(Buffer file, std::uint64_t offset, const T& value) {
    std::memcpy(file.subspan(offset, sizeof value).data(), &value, sizeof value);
}

/// Where an object that lies in the file starts.
template <class T> std::uint64_t offset_of(Buffer file, const T& object) {
    return static_cast<std::uint64_t>(reinterpret_cast<const std::byte*>(&object) - file.data());
}

/// The header that a slot points at, or nothing where it lies outside the file.
inline Buffer header_bytes(Buffer file, const detail::Slot& slot) {
    const bool inside = slot.header_offset % 8 == 0 && detail::fits(slot.header_offset, slot.header_size, file.size());
    return inside ? file.subspan(slot.header_offset, slot.header_size) : Buffer();
}

/// The segments inside a header, or none where it is malformed.
inline std::span<const schema::Segment> segments_in(Buffer header) {
    try {
        return detail::items_of(detail::verified_header(header).segments());
    } catch (const Error&) {
        return {};
    }
}

inline void repair_segment(Buffer file, std::uint64_t position) {
    const auto segment = detail::load<schema::Segment>(file, position);
    if (segment.block_size() < 64 || segment.plain_size() > 1ULL << 62U ||
        !detail::fits(segment.table_offset(), detail::table_size(segment), file.size()) ||
        !detail::fits(segment.offset(), segment.size(), file.size())) {
        return;
    }
    const Buffer table = file.subspan(segment.table_offset(), detail::table_size(segment));
    std::uint64_t start = 0;
    for (std::uint64_t entry = 0; entry < table.size(); entry += detail::block_entry_size) {
        const auto end = detail::load<std::uint64_t>(table, entry);
        if (start <= end && end <= segment.size()) {
            put(table, entry + 8, detail::checksum(file.subspan(segment.offset() + start, end - start)));
            start = end;
        }
    }
    constexpr std::uint64_t checksum_field = 32;
    put(file, position + checksum_field, detail::checksum(table));
}

/// Repairs blocks, block tables, headers and slots, as far as they can be found. `file` starts at a multiple of 8.
inline void repair(Buffer file) {
    if (file.size() < detail::preamble_size) {
        return;
    }
    for (const std::uint64_t offset : {detail::slot_a_offset, detail::slot_b_offset}) {
        auto slot = detail::load<detail::Slot>(file, offset);
        const Buffer header = header_bytes(file, slot);
        for (const schema::Segment& segment : segments_in(header)) {
            repair_segment(file, offset_of(file, segment));
        }
        slot.header_checksum = detail::checksum(header);
        slot.own_checksum = detail::slot_checksum(slot);
        put(file, offset, slot);
    }
}

} // namespace gformat::fuzz
