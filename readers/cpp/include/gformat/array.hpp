// One array of a file.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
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

/// Works out the items of an array that the file stores in a shorter form.
class Expansion {
public:
    virtual ~Expansion() = default;
    [[nodiscard]] virtual bool supported() const = 0;
    [[nodiscard]] virtual std::uint64_t row_size() const = 0;
    virtual void verify() const = 0;

    /// Fills `out`, which has the size of some whole rows.
    virtual void read_rows(std::uint64_t first, std::span<std::byte> out) const = 0;

    /// Fills `out` from any byte on.
    void read(std::uint64_t offset, std::span<std::byte> out) const {
        const std::uint64_t size = row_size();
        std::vector<std::byte> cut_row;
        while (!out.empty()) {
            const std::uint64_t start = offset % size;
            std::uint64_t count = out.size() / size * size;
            if (start == 0 && count > 0) {
                read_rows(offset / size, out.first(count));
            } else {
                count = std::min(size - start, out.size());
                cut_row.resize(size);
                read_rows(offset / size, cut_row);
                std::memcpy(out.data(), &cut_row[start], count);
            }
            out = out.subspan(count);
            offset += count;
        }
    }
};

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

    /// Whether the items have to be decoded, so that view() cannot give them. So do quantized data, and the `indptr`
    /// of sparse rows.
    [[nodiscard]] bool compressed() const { return expansion_ != nullptr || codec() != schema::Codec::Raw; }

    /// Whether this reader knows the dtype and the codec. If not, view() and read() throw.
    [[nodiscard]] bool supported() const {
        if (expansion_) {
            return expansion_->supported();
        }
        return item_size(dtype_) != 0 && (codec() == schema::Codec::Raw || detail::is_zstd(codec()));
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
        if (expansion_) {
            expansion_->read(first * sizeof(T), std::as_writable_bytes(out));
        } else if (!out.empty()) {
            detail::read_plain({file_, *segment_}, first * sizeof(T), std::as_writable_bytes(out));
        }
    }

    /// A verified copy of all the items.
    template <class T> [[nodiscard]] std::vector<T> read() const { return read<T>(0, count_of<T>()); }

    /// Checks the rules C for this array alone.
    void verify() const {
        if (expansion_) {
            expansion_->verify();
        } else if (segment_ != nullptr) {
            detail::check_checksums(file_, std::span(segment_, 1));
        }
    }

private:
    friend class detail::Store;
    Array() = default;

    [[nodiscard]] schema::Codec codec() const { return segment_ == nullptr ? schema::Codec::Raw : segment_->codec(); }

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
            fail(Error::Kind::Unsupported, "needs a codec that this reader does not know");
        }
        if (!std::is_same_v<T, std::byte> && !detail::stands_for<T>(dtype_)) {
            fail(Error::Kind::Usage, "holds ", schema::EnumNameDType(dtype_), ", which is not the type asked for");
        }
        // Only the `indptr` of sparse rows can stand for that much.
        if (size() > std::numeric_limits<std::uint64_t>::max() / item_size(dtype_)) {
            fail(Error::Kind::Limit, "stands for 2^64 bytes or more");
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
    std::shared_ptr<const detail::Expansion> expansion_;
};

} // namespace gformat
