// Floats that are stored in 8 or 4 bits: "Quantized data" in spec.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace gformat {

/// Reads apply this by themselves. It is here for a program that wants the codes, which File::stored_array() gives.
struct Quantization {
    std::uint8_t bits = 0;
    std::span<const std::uint64_t> row_shape; // of the values
    std::span<const float> offsets;           // one for each channel
    std::span<const float> scales;            // one for each channel
    std::span<const std::uint8_t> num_literals;
    std::span<const float> literals;

    [[nodiscard]] std::size_t num_channels() const { return offsets.size(); }

    /// The bytes of one row of codes.
    [[nodiscard]] std::size_t stored_size() const { return (num_channels() * bits + 7) / 8; }
};

namespace detail {

template <unsigned Bits> int code_at(const std::byte* codes, std::size_t channel) {
    if constexpr (Bits == 8) {
        return std::to_integer<int>(codes[channel]);
    } else {
        return std::to_integer<int>(codes[channel / 2] >> (4 * (channel % 2))) & 0xF;
    }
}

/// Plain pointers and a loop without branches, so that compilers vectorize it. Literals are put in afterwards.
template <unsigned Bits> void dequantize(const Quantization& table, const std::byte* codes, std::byte* out) {
    const float* offsets = table.offsets.data();
    const float* scales = table.scales.data();
    const std::size_t num_channels = table.num_channels();
    for (std::size_t channel = 0; channel < num_channels; ++channel) {
        const double product = static_cast<double>(scales[channel]) * code_at<Bits>(codes, channel);
        const auto value = static_cast<float>(offsets[channel] + product);
        std::memcpy(out + channel * sizeof(float), &value, sizeof(float));
    }
    std::span<const float> rest = table.literals;
    for (std::size_t channel = 0; !rest.empty(); ++channel) {
        const std::uint8_t count = table.num_literals[channel];
        const int literal = code_at<Bits>(codes, channel) - ((1 << Bits) - count);
        if (literal >= 0) {
            std::memcpy(out + channel * sizeof(float), &rest[static_cast<std::size_t>(literal)], sizeof(float));
        }
        rest = rest.subspan(count);
    }
}

/// Turns whole rows of codes into as many rows of floats, which need not be aligned. It takes G18 for granted.
inline void dequantize(const Quantization& table, std::span<const std::byte> codes, std::span<std::byte> out) {
    const std::size_t stored_size = table.stored_size();
    const std::size_t row_size = table.num_channels() * sizeof(float);
    for (std::size_t row = 0; row * stored_size < codes.size(); ++row) {
        const std::byte* from = codes.subspan(row * stored_size, stored_size).data();
        std::byte* to = out.subspan(row * row_size, row_size).data();
        if (table.bits == 8) {
            dequantize<8>(table, from, to);
        } else {
            dequantize<4>(table, from, to);
        }
    }
}

} // namespace detail
} // namespace gformat
