// Makes a sparse `indptr` and quantized data read as the ordinary arrays that they stand for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <gformat/array.hpp>
#include <gformat/detail/row_starts.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

class DenseIndptr final : public Expansion {
public:
    DenseIndptr(const Store& store, Layout layout, std::size_t p) : store_(&store), layout_(std::move(layout)), p_(p) {}

    [[nodiscard]] bool supported() const override { return RowStarts::readable(*store_, layout_, p_); }
    [[nodiscard]] std::uint64_t row_size() const override { return item_size(layout_.indptr.dtype); }

    void verify() const override {
        store_->array(*layout_.rows, p_).verify();
        store_->array(layout_.indptr, p_).verify();
    }

    /// A row without edges starts where the next stored row does.
    void read_rows(std::uint64_t first, std::span<std::byte> out) const override {
        Budget budget = store_->budget();
        const RowStarts starts(*store_, layout_, p_, budget);
        const std::uint64_t width = row_size();
        std::uint64_t next_stored = 0;
        for (std::uint64_t i = 0; i * width < out.size(); ++i) {
            while (next_stored < starts.size() && starts.row(next_stored) < first + i) {
                ++next_stored;
            }
            const std::uint64_t start = starts.start(next_stored);
            std::memcpy(&out[i * width], &start, width); // the low bytes come first
        }
    }

private:
    const Store* store_;
    Layout layout_;
    std::size_t p_;
};

class DequantizedValues final : public Expansion {
public:
    DequantizedValues(Array codes, const Quantization& table) : codes_(std::move(codes)), table_(table) {}

    [[nodiscard]] bool supported() const override { return codes_.supported(); }
    [[nodiscard]] std::uint64_t row_size() const override { return table_.num_channels() * sizeof(float); }
    void verify() const override { codes_.verify(); }

    void read_rows(std::uint64_t first, std::span<std::byte> out) const override {
        std::vector<std::byte> codes(out.size() / row_size() * table_.stored_size());
        codes_.read_into<std::byte>(first * table_.stored_size(), codes);
        dequantize(table_, codes, out);
    }

private:
    Array codes_;
    Quantization table_;
};

/// The sparse layout whose `indptr` a column is, if any.
inline const Layout* sparse_layout_of(const Graph& graph, const Column& column) {
    if (!column.places.sparse_in) {
        return nullptr;
    }
    const Relation& relation = graph.relations[column.places.sparse_in->relation];
    return column.places.sparse_in->is_csc ? &*relation.csc : &*relation.csr;
}

/// One partition of a column, as File::array() gives it.
inline Array expanded_array(const Store& store, const Graph& graph, const Column& column, std::size_t p) {
    Array stored = store.array(column, p);
    if (column.quantization) {
        std::vector<std::uint64_t> shape{stored.shape().front()};
        shape.insert(shape.end(), column.row_shape.begin(), column.row_shape.end());
        auto values = std::make_shared<const DequantizedValues>(stored, *column.quantization);
        return Store::expand(stored, column.dtype, shape, std::move(values));
    }
    const Layout* layout = sparse_layout_of(graph, column);
    if (layout != nullptr && is_sparse(store, *layout, p)) {
        const std::vector<std::uint64_t> shape{layout->partitions[p].num_nodes() + 1};
        return Store::expand(stored, column.dtype, shape, std::make_shared<const DenseIndptr>(store, *layout, p));
    }
    return stored;
}

} // namespace gformat::detail
