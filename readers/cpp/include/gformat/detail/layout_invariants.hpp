// What holds within one layout: rules I1 to I5, and I12.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include <gformat/detail/row_starts.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

/// Uses a bit for each possible id or a sorted list of the ids, whichever is smaller.
inline void check_distinct_edge_ids(const Store& store, const LayoutOf& where) {
    const Column& column = *where.layout.edge_ids;
    std::uint64_t count = 0;
    for (const std::size_t p : where.layout.partitions.listed()) {
        if (store.readable(column, p)) {
            count += where.layout.partitions[p].num_edges();
        }
    }
    const auto each_id = [&](Budget budget, auto visit) {
        each_readable(store, column, budget, [&](const Values& ids, std::size_t) {
            for (std::uint64_t i = 0; i < ids.size(); ++i) {
                visit(ids.index(i));
            }
        });
    };
    const auto refuse_id = [&](std::uint64_t id) { refuse("I4", where, " repeats the edge id ", id); };
    Budget budget = store.budget();
    const std::uint64_t limit = where.layout.edge_id_limit;
    if (limit / 64 < count) {
        budget.take(limit / 64 + 1, 8);
        std::vector<bool> seen(limit);
        each_id(budget, [&](std::uint64_t id) {
            if (seen[id]) {
                refuse_id(id);
            }
            seen[id] = true;
        });
        return;
    }
    budget.take(count, 8);
    std::vector<std::uint64_t> ids;
    ids.reserve(count);
    each_id(budget, [&](std::uint64_t id) { ids.push_back(id); });
    std::sort(ids.begin(), ids.end());
    if (const auto twice = std::adjacent_find(ids.begin(), ids.end()); twice != ids.end()) {
        refuse_id(*twice);
    }
}

inline void check_row_order(const Store& store, const Layout& layout, std::size_t p) {
    const Column& sorted = layout.row_order == RowOrder::Time ? layout.column("time") : layout.indices;
    if (!RowStarts::readable(store, layout, p) || !store.readable(sorted, p)) {
        return;
    }
    if (layout.edge_ids && !store.readable(*layout.edge_ids, p)) {
        return;
    }
    Budget budget = store.budget();
    const RowStarts starts(store, layout, p, budget);
    const Values keys(store.array(sorted, p), budget);
    std::optional<Values> ids;
    if (layout.edge_ids) {
        ids.emplace(store.array(*layout.edge_ids, p), budget);
    }
    for (std::uint64_t edge = 0; edge < keys.size(); ++edge) {
        require(!keys.is_nan(edge), "I5", "item ", edge, " of ", keys.key(), " is NaN");
    }
    for (std::uint64_t stored = 0; stored < starts.size(); ++stored) {
        const std::uint64_t row = starts.row(stored);
        const std::uint64_t end = starts.start(stored + 1);
        for (std::uint64_t edge = starts.start(stored) + 1; edge < end; ++edge) {
            const std::uint64_t before = keys.rank(edge - 1);
            const std::uint64_t here = keys.rank(edge);
            require(before <= here, "I5", keys.key(), " falls within row ", row);
            if (ids && before == here) {
                require(ids->integer(edge - 1) < ids->integer(edge), "I5",
                        "the edge ids fall among equal values in row ", row, " of ", keys.key());
            }
        }
    }
}

inline void check_sparse_partitions(const Store& store, const Layout& layout) {
    each_readable(store, *layout.rows, store.budget(), [&](const Values& rows, std::size_t p) {
        check_sparse_rows(rows, layout.partitions[p].num_nodes());
    });
    each_readable(store, layout.indptr, store.budget(), [&](const Values& indptr, std::size_t p) {
        if (is_sparse(store, layout, p)) {
            check_rising(indptr, "I12");
        }
    });
}

inline void check_layouts(const Store& store, const Graph& graph) {
    const auto layouts = layouts_of(graph);
    for (const LayoutOf& where : layouts) {
        each_readable(store, where.layout.indptr, store.budget(), [&](const Values& indptr, std::size_t p) {
            check_starts(indptr, where.layout.partitions[p].num_edges(), "I1");
        });
    }
    for (const LayoutOf& where : layouts) {
        if (where.layout.rows) {
            check_sparse_partitions(store, where.layout);
        }
    }
    for (const LayoutOf& where : layouts) {
        each_readable(store, where.layout.indices, store.budget(), [&](const Values& indices, std::size_t) {
            check_below(indices, where.layout.index_limit, "I2");
        });
    }
    for (const LayoutOf& where : layouts) {
        if (where.layout.edge_ids) {
            each_readable(store, *where.layout.edge_ids, store.budget(),
                          [&](const Values& ids, std::size_t) { check_below(ids, where.layout.edge_id_limit, "I3"); });
        }
    }
    for (const LayoutOf& where : layouts) {
        if (where.layout.edge_ids) {
            check_distinct_edge_ids(store, where);
        }
    }
    for (const LayoutOf& where : layouts) {
        if (where.layout.row_order == RowOrder::Unspecified) {
            continue;
        }
        for (const std::size_t p : where.layout.partitions.listed()) {
            check_row_order(store, where.layout, p);
        }
    }
}

} // namespace gformat::detail
