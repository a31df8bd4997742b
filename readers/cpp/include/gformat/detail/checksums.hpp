// Rules C1 to C5 for whole segments.
#pragma once

#include <cstdint>
#include <span>

#include <gformat/detail/blocks.hpp>
#include <gformat/detail/decoder.hpp>

namespace gformat::detail {

/// Each rule is checked for all the segments before the next, so the first rule broken is the one reported.
inline void check_checksums(Bytes file, std::span<const Segment> segments) {
    const auto each_block = [&](auto check) {
        for (const Segment& segment : segments) {
            const Blocks blocks(file, segment);
            for (std::uint64_t block = 0; block < blocks.count(); ++block) {
                check(blocks, block);
            }
        }
    };
    for (const Segment& segment : segments) {
        Blocks(file, segment).check_table();
    }
    each_block([](const Blocks& blocks, std::uint64_t block) { (void)blocks.stored(block); });
    each_block([](const Blocks& blocks, std::uint64_t block) { (void)blocks.verified(block); });
    Decoder decoder;
    each_block([&](const Blocks& blocks, std::uint64_t block) {
        if (is_zstd(blocks.segment().codec())) {
            decoder.decompress(blocks, block);
        }
    });
    for (const Segment& segment : segments) {
        Blocks(file, segment).check_padding();
    }
}

} // namespace gformat::detail
