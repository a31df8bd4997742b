// UTF-8 as RFC 3629 has it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace gformat::detail {

inline bool is_utf8(std::string_view text) {
    constexpr std::array<std::uint32_t, 5> lowest_of_length{0, 0, 0x80, 0x800, 0x10000};
    for (std::size_t at = 0; at < text.size();) {
        const auto lead = static_cast<std::uint8_t>(text[at]);
        // The lead byte starts with as many ones as its sequence has bytes, but with none in ASCII.
        const auto length = static_cast<std::size_t>(std::countl_one(lead));
        if (length == 0) {
            ++at;
            continue;
        }
        if (length == 1 || length > 4 || length > text.size() - at) {
            return false;
        }
        std::uint32_t code = lead & (0x7FU >> length);
        for (const char letter : text.substr(at + 1, length - 1)) {
            const auto byte = static_cast<std::uint8_t>(letter);
            if ((byte & 0xC0U) != 0x80) {
                return false;
            }
            code = code << 6U | (byte & 0x3FU);
        }
        const bool is_overlong = code < lowest_of_length[length];
        const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
        if (is_overlong || is_surrogate || code > 0x10FFFF) {
            return false;
        }
        at += length;
    }
    return true;
}

} // namespace gformat::detail
