// Checks lookups, rows and gathers against whole arrays, which the reader gets by another way.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gformat/reader.hpp>

#include "promises.hpp"

namespace gformat::fuzz {

inline void exercise_id(const File& file, const NodeType& type, std::uint64_t node, bool valid) {
    if (file.is_retired(type, node)) {
        promise(!valid || file.find(type, 0) != node, "a retired node is not found by its filler");
        return;
    }
    const std::string id = file.id(type, node);
    const auto found = file.find(type, id);
    promise(!found || file.id(type, *found) == id, "a node that is found has the id");
    // With `order`, rule I9 does not look for a repeated id in a part.
    promise(!valid || found.has_value() || !detail::all_present(file.graph()), "a node's id is found");
    const auto other = file.find(type, id + "1");
    promise(!other || file.id(type, *other) == id + "1", "a node that is found has the id");
}

inline void exercise_value(const File& file, const NodeType& type, const Column& column, std::uint64_t node) {
    const Value value = file.value(column, node);
    const std::size_t p = detail::range_of(type.bounds, node);
    const auto offsets = file.array(column.offsets(), p).read<std::int64_t>(node - type.bounds[p], 2);
    const std::uint64_t start = static_cast<std::uint64_t>(offsets[0]) * detail::value_size(column);
    const std::uint64_t end = static_cast<std::uint64_t>(offsets[1]) * detail::value_size(column);
    promise(std::ranges::equal(value.bytes(), file.array(column, p).read<std::byte>(start, end - start)),
            "a value is a run of the array");
    promise(column.kind != ColumnKind::Text || detail::is_utf8(value.text()), "a text is UTF-8");
}

inline void exercise_gather(const File& file, const NodeType& type, const Column& column, std::uint64_t node) {
    const auto row = file.gather<std::byte>(column, node);
    const std::size_t p = detail::range_of(type.bounds, node);
    const std::uint64_t first = (node - type.bounds[p]) * row.size();
    promise(row == file.array(column, p).read<std::byte>(first, row.size()), "a gathered row is that of the array");
}

inline bool is_supported(const File& file, const std::optional<Column>& column) {
    if (!column) {
        return true;
    }
    const Listing& listed = column->places.listed();
    const auto can_be_read = [&](std::size_t p) {
        return !file.stores(*column, p) || file.stored_array(*column, p).supported();
    };
    return std::all_of(listed.begin(), listed.end(), can_be_read);
}

/// Validation skips the rules of ids where it cannot read one of their arrays. A lookup may then find one broken.
inline bool ids_are_supported(const File& file, const NodeType& type) {
    const auto retired = file.retired(type);
    if (retired && !retired->supported()) {
        return false;
    }
    if (!type.ids) {
        return true;
    }
    const IdMap& ids = *type.ids;
    return is_supported(file, ids.values) && is_supported(file, ids.offsets) && is_supported(file, ids.order);
}

inline void exercise_nodes(const File& file, const NodeType& type, bool valid) {
    const bool ids_are_valid = valid && ids_are_supported(file, type);
    for (const std::uint64_t node : some_nodes(type.bounds)) {
        attempt(ids_are_valid, [&] { exercise_id(file, type, node, ids_are_valid); });
        for (const Column& column : type.data) {
            const auto exercise = column.is_ragged() ? exercise_value : exercise_gather;
            attempt(valid, [&] { exercise(file, type, column, node); });
        }
    }
}

inline void exercise_row(const File& file, const Layout& layout, std::uint64_t node, std::size_t p) {
    const Row row = file.row(layout, node);
    const std::vector<std::uint64_t> neighbors = row.neighbors();
    for (const std::uint64_t neighbor : neighbors) {
        promise(neighbor < layout.index_limit, "a neighbour is a node");
    }
    if (layout.edge_ids) {
        for (const std::uint64_t id : row.edge_ids()) {
            promise(id < layout.edge_id_limit, "an edge id is in range");
        }
    }
    if (layout.weights) {
        promise(row.weights<std::byte>().size() == row.size() * item_size(layout.weights->dtype), "edges have weights");
    }
    for (const Column& column : layout.data) {
        if (!column.is_ragged()) {
            (void)row.data<std::byte>(column);
        } else if (row.size() > 0) {
            (void)row.value(column, 0);
            (void)row.value(column, row.size() - 1);
        }
    }
    const Array indptr = file.array(layout.indptr, p);
    if (indptr.size() > 0 && indptr.dtype() == DType::Int32) {
        const auto ends = indptr.read<std::int32_t>(node - layout.partitions[p].offset(), 2);
        promise(static_cast<std::uint64_t>(ends[1] - ends[0]) == row.size(), "`indptr` reads as a dense one");
    }
    std::vector<std::uint64_t> walked;
    file.for_each_edge(layout, p, [&](std::uint64_t source, std::uint64_t destination) {
        if (layout.rows_are_destinations && destination == node) {
            walked.push_back(source);
        } else if (!layout.rows_are_destinations && source == node) {
            walked.push_back(destination);
        }
    });
    promise(neighbors == walked, "a row has the node's edges");
}

inline void exercise_serving(const File& file, bool valid) {
    const Graph& graph = file.graph();
    for (const NodeType& type : detail::types_of(graph)) {
        exercise_nodes(file, type, valid);
    }
    if (graph.collection) {
        for (const std::uint64_t number : some_nodes(graph.collection->graphs.bounds)) {
            attempt(valid, [&] {
                const NodeRange nodes = file.nodes_of(number);
                promise(nodes.first <= nodes.end && nodes.end <= graph.node_types[0].num_nodes, "a graph has nodes");
            });
        }
    }
    for (const detail::LayoutOf& where : detail::layouts_of(graph)) {
        const auto bounds = where.layout.partitions.bounds();
        for (const std::uint64_t node : some_nodes(bounds)) {
            attempt(valid, [&] { exercise_row(file, where.layout, node, detail::range_of(bounds, node)); });
        }
    }
}

} // namespace gformat::fuzz
