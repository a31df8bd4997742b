// The items of an array whose dtype is known only at run time.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <gformat/array.hpp>
#include <gformat/detail/budget.hpp>
#include <gformat/detail/bytes.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/dtype.hpp>

namespace gformat::detail {

/// A whole array, verified: in place where it is raw, and decoded at the budget's cost where it is not.
class Values {
public:
    Values(const Array& array, Budget& budget)
        : key_(array.key()), dtype_(array.dtype()), width_(item_size(dtype_)), size_(array.size()) {
        if (array.compressed()) {
            if (array.supported()) { // else the read says what is unknown
                budget.take(size_, width_);
            }
            decoded_ = array.read<std::byte>();
            bytes_ = decoded_;
        } else {
            bytes_ = array.view<std::byte>();
            array.verify();
        }
    }
    // A move keeps `bytes_` pointing at the decoded items, and a copy would not.
    Values(const Values&) = delete;
    Values(Values&&) noexcept = default;
    Values& operator=(const Values&) = delete;
    Values& operator=(Values&&) noexcept = default;
    ~Values() = default;

    [[nodiscard]] Quoted key() const { return {key_}; }
    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] Bytes bytes() const { return bytes_; }

    /// An item of a signed integer dtype.
    [[nodiscard]] std::int64_t integer(std::uint64_t i) const {
        // Flipping the sign bit and subtracting it extends the sign to 64 bits.
        return static_cast<std::int64_t>((bits(i) ^ sign()) - sign());
    }

    /// An item of a signed integer dtype, where a negative one comes out at 2^63 or above and so fails any bound.
    [[nodiscard]] std::uint64_t index(std::uint64_t i) const { return static_cast<std::uint64_t>(integer(i)); }

    /// A number that orders the items of any dtype as their values do, with 0.0 equal to -0.0.
    [[nodiscard]] std::uint64_t rank(std::uint64_t i) const {
        const std::uint64_t item = bits(i);
        if (is_float()) {
            // Floats of one sign are ordered as their other bits are. Zero goes to the middle of the range.
            const std::uint64_t middle = sign();
            const bool is_negative = (item & sign()) != 0;
            return is_negative ? middle - magnitude(i) : middle + magnitude(i);
        }
        return is_signed_integer(dtype_) ? item ^ sign() : item;
    }

    [[nodiscard]] bool is_nan(std::uint64_t i) const { return is_float() && magnitude(i) > infinity(); }

private:
    [[nodiscard]] std::uint64_t bits(std::uint64_t i) const {
        switch (width_) {
        case 1:
            return load<std::uint8_t>(bytes_, i);
        case 2:
            return load<std::uint16_t>(bytes_, 2 * i);
        case 4:
            return load<std::uint32_t>(bytes_, 4 * i);
        default:
            return load<std::uint64_t>(bytes_, 8 * i);
        }
    }

    [[nodiscard]] std::uint64_t sign() const { return 1ULL << (8 * width_ - 1); }

    [[nodiscard]] std::uint64_t magnitude(std::uint64_t i) const { return bits(i) & ~sign(); }
    [[nodiscard]] bool is_float() const { return infinity() != 0; }

    /// The bits of positive infinity, or 0 where the dtype is no float.
    [[nodiscard]] std::uint64_t infinity() const {
        switch (dtype_) {
        case DType::Float16:
            return 0x7C00;
        case DType::BFloat16:
            return 0x7F80;
        case DType::Float32:
            return 0x7F80'0000;
        case DType::Float64:
            return 0x7FF0'0000'0000'0000;
        default:
            return 0;
        }
    }

    std::string_view key_;
    DType dtype_;
    std::size_t width_;
    std::uint64_t size_;
    std::vector<std::byte> decoded_;
    Bytes bytes_;
};

inline void check_below(const Values& values, std::uint64_t limit, const char* rule) {
    for (std::uint64_t i = 0; i < values.size(); ++i) {
        if (values.index(i) >= limit) {
            refuse(rule, "item ", i, " of ", values.key(), " is ", values.integer(i),
                   ", which is negative or not below ", limit);
        }
    }
}

/// Where each of some runs starts, and where the last ends.
inline void check_starts(const Values& starts, std::uint64_t end, const char* rule) {
    require(starts.index(0) == 0 && starts.index(starts.size() - 1) == end, rule, starts.key(),
            " does not run from 0 to ", end);
    for (std::uint64_t i = 1; i < starts.size(); ++i) {
        require(starts.integer(i - 1) <= starts.integer(i), rule, starts.key(), " falls at item ", i);
    }
}

inline void check_rising(const Values& values, const char* rule) {
    for (std::uint64_t i = 1; i < values.size(); ++i) {
        require(values.integer(i - 1) < values.integer(i), rule, values.key(), " does not rise at item ", i);
    }
}

/// Calls visit(values, partition) for each readable array of a column, holding one at a time.
template <class Visit> void each_readable(const Store& store, const Column& column, Budget budget, Visit visit) {
    for (const std::size_t p : column.places.listed()) {
        if (store.readable(column, p)) {
            Budget rest = budget;
            visit(Values(store.array(column, p), rest), p);
        }
    }
}

} // namespace gformat::detail
