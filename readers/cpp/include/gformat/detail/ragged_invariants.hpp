// Ragged columns: rules I16 and I17.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/utf8.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

inline constexpr std::uint64_t max_ragged_row_size = 1U << 26U;

/// The bytes of one value of a ragged column, or 0 for a dtype that is not known.
inline std::uint64_t value_size(const Column& column) { return num_items(column.row_shape) * item_size(column.dtype); }

/// I16 for one row. A negative offset is given as 2^63 or above.
inline void check_ragged_row(const Column& column, Quoted offsets, std::uint64_t row, std::uint64_t start,
                             std::uint64_t end, std::uint64_t num_values) {
    require(start <= end && end <= num_values, "I16", offsets, " falls or leaves the values at item ", row);
    require((end - start) * value_size(column) <= max_ragged_row_size, "I16", offsets, " gives row ", row,
            " more than 2^26 bytes");
}

inline void check_text_row(Quoted values, std::uint64_t row, std::string_view text) {
    require(is_utf8(text), "I17", "row ", row, " of ", values, " is not valid UTF-8");
}

inline void check_ragged_offsets(const Store& store, const Column& column) {
    each_readable(store, column.offsets(), store.budget(), [&](const Values& offsets, std::size_t p) {
        const std::uint64_t num_values = store.array(column, p).shape().front();
        require(offsets.index(0) == 0 && offsets.index(offsets.size() - 1) == num_values, "I16", offsets.key(),
                " does not run from 0 to ", num_values);
        for (std::uint64_t row = 0; row + 1 < offsets.size(); ++row) {
            check_ragged_row(column, offsets.key(), row, offsets.index(row), offsets.index(row + 1), num_values);
        }
    });
}

/// All rows of one partition of a ragged column. It takes I16 for granted.
class RaggedRows {
public:
    RaggedRows(const Store& store, const Column& column, std::size_t p, Budget& budget)
        : values_(store.array(column, p), budget), offsets_(store.array(column.offsets(), p), budget),
          value_size_(value_size(column)) {}

    [[nodiscard]] Quoted key() const { return values_.key(); }
    [[nodiscard]] std::uint64_t size() const { return offsets_.size() - 1; }

    [[nodiscard]] std::string_view operator[](std::uint64_t row) const {
        const std::uint64_t start = offsets_.index(row) * value_size_;
        return as_text(values_.bytes()).substr(start, offsets_.index(row + 1) * value_size_ - start);
    }

private:
    Values values_;
    Values offsets_;
    std::uint64_t value_size_;
};

inline void check_texts(const Store& store, const Column& column) {
    for (const std::size_t p : column.places.listed()) {
        if (store.readable(column, p) && store.readable(column.offsets(), p)) {
            Budget budget = store.budget();
            const RaggedRows texts(store, column, p, budget);
            for (std::uint64_t row = 0; row < texts.size(); ++row) {
                check_text_row(texts.key(), row, texts[row]);
            }
        }
    }
}

inline void check_ragged(const Store& store, const Graph& graph) {
    const auto columns = columns_of(graph);
    for (const ColumnOf& where : columns) {
        if (where.column.is_ragged() && has_known_kind(where.column)) {
            check_ragged_offsets(store, where.column);
        }
    }
    for (const ColumnOf& where : columns) {
        if (where.column.kind == ColumnKind::Text) {
            check_texts(store, where.column);
        }
    }
}

} // namespace gformat::detail
