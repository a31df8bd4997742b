// The edges of one node.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <gformat/detail/data_rows.hpp>
#include <gformat/detail/items.hpp>
#include <gformat/detail/row_starts.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>
#include <gformat/value.hpp>

namespace gformat {

/// A node's in-edges in CSC, or its out-edges in CSR, in stored order. It lasts as long as its File and its Layout.
///
/// Each call gives one value or row of values for each edge. The form that takes `out` allocates nothing for its
/// result, and needs at least that much room. T is as for Array.
class Row {
public:
    /// The number of edges.
    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// `count` of the edges from the `first` on, for a node that has too many to read at once.
    [[nodiscard]] Row slice(std::uint64_t first, std::uint64_t count) const {
        if (!detail::fits(first, count, size_)) {
            detail::fail(Error::Kind::Usage, "a row of ", size_, " edges has no ", count, " from ", first, " on");
        }
        Row row = *this;
        row.first_ += first;
        row.size_ = count;
        return row;
    }

    /// The node at the other end of each edge.
    void neighbors(std::span<std::uint64_t> out) const {
        prefetch_weights();
        read_below(layout_->indices, layout_->index_limit, "I2", out);
    }

    [[nodiscard]] std::vector<std::uint64_t> neighbors() const {
        std::vector<std::uint64_t> nodes = allocate_numbers();
        neighbors(nodes);
        return nodes;
    }

    /// Throws NotFound where the relation has no edge ids.
    void edge_ids(std::span<std::uint64_t> out) const {
        if (!layout_->edge_ids) {
            detail::fail(Error::Kind::NotFound, "the relation has no edge ids");
        }
        read_below(*layout_->edge_ids, layout_->edge_id_limit, "I3", out);
    }

    [[nodiscard]] std::vector<std::uint64_t> edge_ids() const {
        std::vector<std::uint64_t> ids = allocate_numbers();
        edge_ids(ids);
        return ids;
    }

    /// Throws NotFound where the relation has no weights.
    template <class T> [[nodiscard]] std::vector<T> weights() const {
        if (!layout_->weights) {
            detail::fail(Error::Kind::NotFound, "the relation has no weights");
        }
        return data<T>(*layout_->weights);
    }

    /// The column is the weights or a data column of this row's layout.
    template <class T> void data(const Column& column, std::span<T> out) const {
        rows_of<T>(column).copy(partition_, first_, size_, std::as_writable_bytes(out));
    }

    template <class T> [[nodiscard]] std::vector<T> data(const Column& column) const {
        std::vector<T> values = rows_of<T>(column).template allocate<T>(size_);
        data<T>(column, values);
        return values;
    }

    template <class T> [[nodiscard]] std::vector<T> data(std::string_view name) const {
        return data<T>(layout_->column(name));
    }

    /// The text, bytes or list that one of the edges has in a ragged column of this row's layout.
    [[nodiscard]] Value value(const Column& column, std::uint64_t edge) const {
        return {*store_, own_column(column), partition_, slice(edge, 1).first_};
    }

    [[nodiscard]] Value value(std::string_view name, std::uint64_t edge) const {
        return value(layout_->column(name), edge);
    }

private:
    friend class File;

    Row(const detail::Store& store, const Layout& layout, std::uint64_t node) : store_(&store), layout_(&layout) {
        store.expect_own(layout.indptr);
        const auto bounds = layout.partitions.bounds();
        detail::expect_node(node, bounds.back());
        partition_ = detail::range_of(bounds, node);
        const std::uint64_t num_edges = layout.partitions[partition_].num_edges();
        if (num_edges == 0) {
            return;
        }
        const detail::Items indptr(store, layout.indptr, partition_);
        std::optional<std::uint64_t> stored = node - bounds[partition_];
        if (detail::is_sparse(store, layout, partition_)) {
            stored = detail::Items(store, *layout.rows, partition_).position_of(*stored);
        }
        if (!stored) {
            return;
        }
        first_ = indptr.index(*stored);
        const std::uint64_t end = indptr.index(*stored + 1);
        detail::require(first_ <= end && end <= num_edges, "I1", indptr.key(),
                        " falls or leaves the partition's edges at item ", *stored);
        size_ = end - first_;
    }

    /// Who reads the neighbours tends to read the weights next.
    void prefetch_weights() const {
        if (size_ > 0 && layout_->weights) {
            store_->prefetch(*layout_->weights, partition_, first_ * item_size(layout_->weights->dtype));
        }
    }

    [[nodiscard]] std::vector<std::uint64_t> allocate_numbers() const {
        store_->budget().take(size_, sizeof(std::uint64_t));
        return std::vector<std::uint64_t>(size_);
    }

    void read_below(const Column& column, std::uint64_t limit, const char* rule, std::span<std::uint64_t> out) const {
        detail::expect_room(out.size_bytes(), size_, sizeof(std::uint64_t));
        if (size_ == 0) {
            return;
        }
        const detail::Items items(*store_, column, partition_);
        const std::span<std::uint64_t> numbers = out.first(size_);
        items.indexes(first_, numbers);
        if (*std::max_element(numbers.begin(), numbers.end()) >= limit) {
            detail::refuse(rule, items.key(), " holds a number that is negative or not below ", limit);
        }
    }

    template <class T> [[nodiscard]] detail::DataRows rows_of(const Column& column) const {
        return detail::DataRows::of<T>(*store_, own_column(column));
    }

    /// The other layout of the relation has columns of the same names and types, but its edges in another order.
    [[nodiscard]] const Column& own_column(const Column& column) const {
        store_->expect_own(column);
        const auto is_it = [&](const Column& own) {
            return own.places.origin == column.places.origin && own.places.arrays.data() == column.places.arrays.data();
        };
        if (layout_->weights && is_it(*layout_->weights)) {
            return *layout_->weights;
        }
        const auto own = std::find_if(layout_->data.begin(), layout_->data.end(), is_it);
        if (own == layout_->data.end()) {
            detail::fail(Error::Kind::Usage, "the column is neither the weights nor edge data of the row's layout");
        }
        return *own;
    }

    const detail::Store* store_;
    const Layout* layout_;
    std::size_t partition_ = 0;
    std::uint64_t first_ = 0; // among the edges of the partition
    std::uint64_t size_ = 0;
};

} // namespace gformat
