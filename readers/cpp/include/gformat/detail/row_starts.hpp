// Where the rows of a partition start, whether they are dense or sparse: rules I1 and I12.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <gformat/detail/store.hpp>
#include <gformat/detail/values.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline bool is_sparse(const Store& store, const Layout& layout, std::size_t p) {
    return layout.rows && store.stores(*layout.rows, p);
}

inline void check_sparse_rows(const Values& rows, std::uint64_t num_nodes) {
    check_below(rows, num_nodes, "I12");
    check_rising(rows, "I12");
}

/// The rows that a partition with edges stores, numbered from 0: all of them, or those in `rows`.
class RowStarts {
public:
    static bool readable(const Store& store, const Layout& layout, std::size_t p) {
        return store.readable(layout.indptr, p) && (!is_sparse(store, layout, p) || store.readable(*layout.rows, p));
    }

    /// Checks the checksums, I1 and I12.
    RowStarts(const Store& store, const Layout& layout, std::size_t p, Budget& budget)
        : indptr_(store.array(layout.indptr, p), budget) {
        const Partition partition = layout.partitions[p];
        check_starts(indptr_, partition.num_edges(), "I1");
        if (is_sparse(store, layout, p)) {
            rows_.emplace(store.array(*layout.rows, p), budget);
            check_sparse_rows(*rows_, partition.num_nodes());
            check_rising(indptr_, "I12");
        }
    }

    [[nodiscard]] std::uint64_t size() const { return indptr_.size() - 1; }

    /// Which of the partition's rows a stored one is.
    [[nodiscard]] std::uint64_t row(std::uint64_t stored) const { return rows_ ? rows_->index(stored) : stored; }

    /// The position of its first edge. With size(), that is the number of edges.
    [[nodiscard]] std::uint64_t start(std::uint64_t stored) const { return indptr_.index(stored); }

private:
    Values indptr_;
    std::optional<Values> rows_;
};

} // namespace gformat::detail
