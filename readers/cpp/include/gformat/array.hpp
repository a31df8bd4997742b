// One array of a file.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <gformat/detail/budget.hpp>
#include <gformat/detail/checksums.hpp>
#include <gformat/detail/decoder.hpp>
#include <gformat/detail/names.hpp>
#include <gformat/dtype.hpp>
#include <gformat/error.hpp>

namespace gformat {

namespace detail {
class Store;
} // namespace detail

/// A cheap handle to an array in C order. It lasts as long as its File.
///
/// The T of view() and read() is the dtype's own type, such as std::int32_t, float or gformat::Float16. Bool is read
/// as std::uint8_t. With std::byte they give the bytes of any dtype.
class Array {
public:
    /// Empty for the array of a column that has no rows in a partition.
    [[nodiscard]] std::string_view key() const { return key_; }
    [[nodiscard]] DType dtype() const { return dtype_; }
    [[nodiscard]] std::vector<std::uint64_t> shape() const { return {dims_.begin(), dims_.begin() + num_dims_}; }

    /// The number of items.
    [[nodiscard]] std::uint64_t size() const { return detail::num_items(std::span(dims_).first(num_dims_)); }

    /// Whether the items have to be decoded, so that view() cannot give them.
    [[nodiscard]] bool compressed() const { return segment_ != nullptr && segment_->codec() != schema::Codec::Raw; }

    /// Whether this reader knows the dtype and the codec. If not, view() and read() throw.
    [[nodiscard]] bool supported() const {
        return item_size(dtype_) != 0 && (!compressed() || detail::is_zstd(segment_->codec()));
    }

    /// The items in place. This reads none of them, so it verifies nothing: see verify().
    template <class T> [[nodiscard]] std::span<const T> view() const {
        const std::uint64_t count = count_of<T>();
        if (compressed()) {
            fail(Error::Kind::Usage, "is compressed: use read()");
        }
        if (count == 0) {
            return {};
        }
        return {reinterpret_cast<const T*>(file_.subspan(segment_->offset(), segment_->size()).data()), count};
    }

    /// A copy of `count` values of T from value `first` on. It verifies and decodes only the blocks that hold them.
    template <class T> [[nodiscard]] std::vector<T> read(std::uint64_t first, std::uint64_t count) const {
        expect_values<T>(first, count);
        detail::Budget(memory_limit_).take(count, sizeof(T));
        std::vector<T> items(count);
        read_into<T>(first, items);
        return items;
    }

    /// The same into the caller's memory, which it fills.
    template <class T> void read_into(std::uint64_t first, std::span<T> out) const {
        expect_values<T>(first, out.size());
        if (!out.empty()) {
            detail::read_plain({file_, *segment_}, first * sizeof(T), std::as_writable_bytes(out));
        }
    }

    /// A verified copy of all the items.
    template <class T> [[nodiscard]] std::vector<T> read() const { return read<T>(0, count_of<T>()); }

    /// Checks the rules C for this array alone.
    void verify() const {
        if (segment_ != nullptr) {
            detail::check_checksums(file_, std::span(segment_, 1));
        }
    }

private:
    friend class detail::Store;
    Array() = default;

    template <class... Parts> [[noreturn]] void fail(Error::Kind kind, Parts... parts) const {
        detail::fail(kind, "the array ", detail::Quoted{key_}, " ", parts...);
    }

    template <class T> void expect_values(std::uint64_t first, std::uint64_t count) const {
        if (!detail::fits(first, count, count_of<T>())) {
            fail(Error::Kind::Usage, "has no ", count, " values from ", first, " on");
        }
    }

    template <class T> [[nodiscard]] std::uint64_t count_of() const {
        if (item_size(dtype_) == 0) {
            fail(Error::Kind::Unsupported, "has the unknown dtype ", static_cast<int>(dtype_));
        }
        if (!supported()) {
            fail(Error::Kind::Unsupported, "has the unknown codec ", static_cast<int>(segment_->codec()));
        }
        if (!std::is_same_v<T, std::byte> && !detail::stands_for<T>(dtype_)) {
            fail(Error::Kind::Usage, "holds ", schema::EnumNameDType(dtype_), ", which is not the type asked for");
        }
        return size() * item_size(dtype_) / sizeof(T);
    }

    detail::Bytes file_;
    const schema::Segment* segment_ = nullptr;
    std::string_view key_;
    DType dtype_{};
    std::uint8_t num_dims_ = 0;
    std::array<std::uint64_t, 16> dims_{};
    std::uint64_t memory_limit_ = 0;
};

} // namespace gformat
