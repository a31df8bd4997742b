// Makes the calls of gformat.h on a file of any content. Outputs have their exact size, for ASan to guard.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <gformat.h>

#include "promises.hpp"

namespace gformat::fuzz {

inline bool succeeds(gformat_status status) {
    promise(status != GFORMAT_INTERNAL, "the C library has no fault");
    promise(status != GFORMAT_USAGE, "a right call in C is no usage error");
    if (status != GFORMAT_OK) {
        promise_printable(gformat_error_message());
    }
    return status == GFORMAT_OK;
}

inline bool is_ragged(const gformat_column* column) {
    gformat_kind kind = 0;
    promise(succeeds(gformat_column_kind(column, &kind)), "a column has a kind");
    return kind != GFORMAT_FIXED;
}

/// Calls read(dtype, out, room, size) for the size of a row of a ragged column, and then for its bytes.
template <class Read> void read_value(const gformat_column* column, Read read) {
    gformat_column_info info{};
    promise(succeeds(gformat_describe_column(column, &info)), "a column is described");
    std::size_t size = 0;
    if (succeeds(read(info.dtype, nullptr, size, &size))) {
        std::vector<std::byte> out(size);
        promise(succeeds(read(info.dtype, out.data(), out.size(), &size)), "a value that has a size is read");
    }
}

/// Calls read(dtype, out, size) with room for some rows of a column, unless they are vast.
template <class Read> void read_rows(const gformat_column* column, std::size_t count, Read read) {
    gformat_column_info info{};
    promise(succeeds(gformat_describe_column(column, &info)), "a column is described");
    if (!is_ragged(column) && info.row_size <= memory_limit / 16) {
        std::vector<std::byte> out(count * info.row_size);
        succeeds(read(info.dtype, out.data(), out.size()));
    }
    std::size_t size = 0;
    if (info.has_labels != 0 && succeeds(gformat_labels(column, nullptr, 0, &size))) {
        std::vector<char> texts(size);
        succeeds(gformat_labels(column, texts.data(), size, &size));
    }
}

inline gformat_nodes_info described(const gformat_nodes* nodes) {
    gformat_nodes_info info{};
    promise(succeeds(gformat_describe_nodes(nodes, &info)), "a node type is described");
    promise(info.name.data[info.name.size] == '\0', "a zero byte follows a name");
    return info;
}

inline void call_about_nodes(const gformat_nodes* nodes) {
    const gformat_nodes_info info = described(nodes);
    if (info.num_nodes == 0) {
        return;
    }
    const std::array<std::uint64_t, 2> ends{info.num_nodes - 1, 0};
    std::string id(GFORMAT_MAX_ID_SIZE, '\0');
    std::size_t size = 0;
    std::uint64_t found = 0;
    if (succeeds(gformat_id(nodes, ends[0], id.data(), id.size(), &size))) {
        succeeds(gformat_find(nodes, id.data(), size, &found));
    }
    for (const gformat_column* column : std::span(info.columns, info.num_columns)) {
        read_rows(column, ends.size(), [&](gformat_dtype dtype, void* out, std::size_t room) {
            return gformat_gather(column, ends.data(), ends.size(), dtype, out, room);
        });
        if (is_ragged(column)) {
            read_value(column, [&](auto... rest) { return gformat_node_value(column, ends[0], rest...); });
        }
    }
    const gformat_column* time = nullptr;
    succeeds(gformat_get_node_time(nodes, &time));
}

inline void call_about_edges(const gformat_edges* edges) {
    gformat_edges_info info{};
    promise(succeeds(gformat_describe_edges(edges, &info)), "a layout is described");
    const gformat_edges* reverse = nullptr;
    const gformat_column* time = nullptr;
    succeeds(gformat_get_reverse(edges, GFORMAT_IN, &reverse));
    succeeds(gformat_get_edge_time(edges, &time));
    const std::uint64_t num_nodes = described(info.direction == GFORMAT_IN ? info.dst : info.src).num_nodes;
    const std::uint64_t node = num_nodes - 1;
    std::uint64_t degree = 0;
    if (num_nodes == 0 || !succeeds(gformat_degree(edges, node, &degree))) {
        return;
    }
    const std::size_t count = std::min<std::uint64_t>(degree, 4);
    const std::uint64_t first = degree - count;
    std::vector<std::uint64_t> numbers(count);
    succeeds(gformat_neighbors(edges, node, first, count, numbers.data()));
    std::vector<const gformat_column*> columns(info.columns, info.columns + info.num_columns);
    if (info.weights != nullptr) {
        columns.push_back(info.weights);
    }
    if (info.has_edge_ids != 0) {
        succeeds(gformat_edge_ids(edges, node, first, count, numbers.data()));
    }
    for (const gformat_column* column : columns) {
        read_rows(column, count, [&](gformat_dtype dtype, void* out, std::size_t room) {
            return gformat_edge_data(column, node, first, count, dtype, out, room);
        });
        if (is_ragged(column) && degree > 0) {
            read_value(column, [&](auto... rest) { return gformat_edge_value(column, node, degree - 1, rest...); });
        }
    }
}

/// The file has passed the rules of its structure, and need not keep the others.
inline void exercise_in_c(std::span<const std::byte> bytes) {
    const gformat_options options{.memory_limit = memory_limit, .cache_size = cache_size};
    gformat_graph* graph = nullptr;
    promise(succeeds(gformat_open_bytes(bytes.data(), bytes.size(), &options, &graph)), "C opens what C++ opens");
    gformat_graph_info info{};
    promise(succeeds(gformat_describe_graph(graph, &info)), "a graph is described");
    for (const gformat_nodes* nodes : std::span(info.node_types, info.num_node_types)) {
        call_about_nodes(nodes);
    }
    for (const gformat_edges* edges : std::span(info.layouts, info.num_layouts)) {
        call_about_edges(edges);
    }
    gformat_close(graph);
}

} // namespace gformat::fuzz
