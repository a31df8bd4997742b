// Reads a few items of a column at a time, at a cost that does not grow with the array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <gformat/detail/store.hpp>
#include <gformat/dtype.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

/// One partition of a column. Raw bytes are taken from the map, and compressed ones from the store's cache. Each
/// block is verified before its first use. The caller keeps each read inside the array.
class Items {
public:
    Items(const Store& store, const Column& column, std::size_t p) : Items(store, store.locate(column, p)) {}

    Items(const Store& store, const Located& located)
        : store_(&store), located_(located), segment_(located.part.names.segment(located.name)) {
        if (segment_ == nullptr) {
            return;
        }
        if (segment_->codec() == Codec::Raw) {
            raw_ = located_.part.file.subspan(segment_->offset(), segment_->size());
        } else if (!is_zstd(segment_->codec())) {
            fail(Error::Kind::Unsupported, "the array ", key(), " has the unknown codec ",
                 static_cast<int>(segment_->codec()));
        }
    }

    [[nodiscard]] Quoted key() const { return {located_.part.names.key(located_.name)}; }
    [[nodiscard]] std::uint64_t num_rows() const { return located_.part.names.shape(located_.name).front(); }

    [[nodiscard]] bool is_raw() const { return !raw_.empty(); }

    /// Some bytes of a raw array.
    [[nodiscard]] Bytes in_place(std::uint64_t offset, std::uint64_t size) const {
        if (size > 0 && store_->verifies()) {
            located_.part.verified->verify(*segment_, offset, size);
        }
        return raw_.subspan(offset, size);
    }

    void copy(std::uint64_t offset, std::span<std::byte> out) const {
        if (out.empty()) {
            return;
        }
        if (!is_raw()) {
            located_.part.verified->verify_table(*segment_);
            store_->cache().copy({located_.part.file, *segment_}, offset, out);
        } else {
            std::memcpy(out.data(), in_place(offset, out.size()).data(), out.size());
        }
    }

    template <class T> [[nodiscard]] T item(std::uint64_t i) const {
        if (is_raw()) {
            return load<T>(in_place(i * sizeof(T), sizeof(T)), 0);
        }
        T value{};
        copy(i * sizeof(T), std::as_writable_bytes(std::span(&value, 1)));
        return value;
    }

    /// An item of Int32 or Int64, where a negative one comes out at 2^63 or above and so fails any bound.
    [[nodiscard]] std::uint64_t index(std::uint64_t i) const {
        if (located_.name.dtype() == DType::Int32) {
            return static_cast<std::uint64_t>(item<std::int32_t>(i));
        }
        return item<std::uint64_t>(i);
    }

    /// Fills `out` as index() would, from item `first` on.
    void indexes(std::uint64_t first, std::span<std::uint64_t> out) const {
        const std::span<std::byte> room = std::as_writable_bytes(out);
        if (located_.name.dtype() != DType::Int32) {
            copy(8 * first, room);
            return;
        }
        // The narrow items go to the front of `out`. Widening from the last to the first overwrites none too soon.
        copy(4 * first, room.first(4 * out.size()));
        for (std::size_t i = out.size(); i > 0; --i) {
            out[i - 1] = static_cast<std::uint64_t>(load<std::int32_t>(room, 4 * (i - 1)));
        }
    }

    /// Where a rising list of indexes has a number, if it does.
    [[nodiscard]] std::optional<std::uint64_t> position_of(std::uint64_t number) const {
        const std::uint64_t position = bisect(0, num_rows(), [&](std::uint64_t i) { return index(i) < number; });
        if (position == num_rows() || index(position) != number) {
            return std::nullopt;
        }
        return position;
    }

    /// Some bytes: in place where the array is raw, else in `scratch`.
    [[nodiscard]] Bytes bytes(std::uint64_t offset, std::uint64_t size, std::string& scratch) const {
        if (is_raw()) {
            return in_place(offset, size);
        }
        scratch.resize(size);
        copy(offset, std::as_writable_bytes(std::span(scratch)));
        return std::as_bytes(std::span(scratch));
    }

private:
    const Store* store_;
    Located located_;
    const Segment* segment_; // null for rows of no items
    Bytes raw_;              // empty unless the segment is raw
};

} // namespace gformat::detail
