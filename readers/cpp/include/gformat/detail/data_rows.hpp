// Copies rows of weights and of data columns to a caller's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <gformat/detail/items.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/dtype.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline void expect_node(std::uint64_t node, std::uint64_t num_nodes) {
    if (node >= num_nodes) {
        fail(Error::Kind::Usage, "there is no node ", node, ": the type has ", num_nodes, " nodes");
    }
}

inline void expect_room(std::uint64_t room, std::uint64_t count, std::uint64_t size_of_each) {
    if (size_of_each != 0 && room / size_of_each < count) {
        fail(Error::Kind::Usage, "the output has ", room, " bytes, too few for ", count, " rows of ", size_of_each);
    }
}

inline void expect_known(const Column& column) {
    if (!has_known_kind(column)) {
        fail(Error::Kind::Unsupported, "the column has the unknown kind ", static_cast<int>(column.kind));
    }
    if (item_size(column.dtype) == 0) {
        fail(Error::Kind::Unsupported, "the column has the unknown dtype ", static_cast<int>(column.dtype));
    }
}

template <class T> void expect_type(DType dtype) {
    if (!std::is_same_v<T, std::byte> && !stands_for<T>(dtype)) {
        fail(Error::Kind::Usage, "the column holds ", schema::EnumNameDType(dtype),
             ", which is not the type asked for");
    }
}

inline void expect_node_data(const Column& column) {
    if (column.name.empty() || column.places.rows.per != RowCounts::Per::Node) {
        fail(Error::Kind::Usage, "the column is not the data of a node type");
    }
}

/// Reads the rows of a column that is not ragged, after checking that T suits it.
class DataRows {
public:
    template <class T> static DataRows of(const Store& store, const Column& column) {
        store.expect_own(column);
        expect_known(column);
        if (column.is_ragged()) {
            fail(Error::Kind::Usage, "the column ", Quoted{column.name}, " is ragged: read one value at a time");
        }
        expect_type<T>(column.dtype);
        return {store, column};
    }

    /// Room for some rows, within the memory limit.
    template <class T> [[nodiscard]] std::vector<T> allocate(std::uint64_t count) const {
        store_->budget().take(count, row_size_);
        return std::vector<T>(count * row_size_ / sizeof(T));
    }

    /// Copies `count` rows of a partition, from row `first` on, which it has to have.
    void copy(std::size_t p, std::uint64_t first, std::uint64_t count, std::span<std::byte> out) const {
        expect_room(out.size(), count, row_size_);
        if (count > 0) {
            std::string scratch;
            read(Items(*store_, *column_, p), first, out.first(count * row_size_), scratch);
        }
    }

    /// Copies the row of each node.
    void gather(std::span<const std::uint64_t> nodes, std::span<std::byte> out) const {
        expect_node_data(*column_);
        expect_room(out.size(), nodes.size(), row_size_);
        const Shape bounds = column_->places.rows.partitions.bounds();
        std::string scratch;
        for (const std::uint64_t node : nodes) {
            expect_node(node, bounds.back());
            const std::size_t p = range_of(bounds, node);
            read(Items(*store_, *column_, p), node - bounds[p], out.first(row_size_), scratch);
            out = out.subspan(row_size_);
        }
    }

private:
    DataRows(const Store& store, const Column& column)
        : store_(&store), column_(&column), row_size_(num_items(column.row_shape) * item_size(column.dtype)) {}

    /// Fills `out` with the rows from `first` on. Codes are taken a row at a time, so that `scratch` stays small.
    void read(const Items& items, std::uint64_t first, std::span<std::byte> out, std::string& scratch) const {
        if (!column_->quantization) {
            items.copy(first * row_size_, out);
            return;
        }
        const Quantization& table = *column_->quantization;
        for (std::uint64_t row = first; !out.empty(); ++row) {
            dequantize(table, items.bytes(row * table.stored_size(), table.stored_size(), scratch), out);
            out = out.subspan(row_size_);
        }
    }

    const Store* store_;
    const Column* column_;
    std::uint64_t row_size_;
};

} // namespace gformat::detail
