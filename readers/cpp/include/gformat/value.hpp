// One row of a ragged column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <gformat/detail/data_rows.hpp>
#include <gformat/detail/items.hpp>
#include <gformat/detail/ragged_invariants.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat {

/// The text, bytes or list of one node or edge. It is empty where the value is missing.
///
/// It points into the file where the array is raw, and holds a decoded copy where it is compressed. So what it gives
/// lasts as long as both it and its File do.
class Value {
public:
    /// Valid UTF-8, which may hold zero bytes. Throws Usage unless the column's kind is Text.
    [[nodiscard]] std::string_view text() const& {
        if (kind_ != ColumnKind::Text) {
            detail::fail(Error::Kind::Usage, "the column does not hold text");
        }
        return detail::as_text(bytes());
    }

    /// The bytes of a row of any kind.
    [[nodiscard]] std::span<const std::byte> bytes() const& { return decoded_.empty() ? in_file_ : decoded_; }

    /// The items of a list, in C order. T is as for Array.
    template <class T> [[nodiscard]] std::span<const T> items() const& {
        detail::expect_type<T>(dtype_);
        return {reinterpret_cast<const T*>(bytes().data()), bytes().size() / sizeof(T)};
    }

    // What these give for a temporary Value could outlive its copy.
    void text() const&& = delete;
    void bytes() const&& = delete;
    template <class T> void items() const&& = delete;

private:
    friend class File;
    friend class Row;

    /// Takes a row that the partition has. It checks I16 and I17 for that row.
    Value(const detail::Store& store, const Column& column, std::size_t p, std::uint64_t row)
        : kind_(column.kind), dtype_(column.dtype) {
        detail::expect_known(column);
        const detail::Items offsets(store, column.offsets(), p);
        const detail::Items values(store, column, p);
        const std::uint64_t start = offsets.index(row);
        const std::uint64_t end = offsets.index(row + 1);
        detail::check_ragged_row(column, offsets.key(), row, start, end, values.num_rows());
        const std::uint64_t size = detail::value_size(column);
        if (values.is_raw()) {
            in_file_ = values.in_place(start * size, (end - start) * size);
        } else {
            store.budget().take(end - start, size);
            decoded_.resize((end - start) * size);
            values.copy(start * size, decoded_);
        }
        if (kind_ == ColumnKind::Text) {
            detail::check_text_row(values.key(), row, text());
        }
    }

    ColumnKind kind_;
    DType dtype_;
    detail::Bytes in_file_;
    std::vector<std::byte> decoded_;
};

} // namespace gformat
