// The optional features in the header: rules G18 to G24.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <gformat/detail/names.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

inline bool all_finite(std::span<const float> values) {
    return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

inline void check_quantization(const ColumnOf& where) {
    const auto expect = [&](bool condition, const char* fault) {
        require(condition, "G18", "the quantization of ", where, " ", fault);
    };
    const Column& column = where.column;
    const Quantization& table = *column.quantization;
    expect(table.bits == 8 || table.bits == 4, "has neither 8 nor 4 bits");
    expect(is_row_shape(table.row_shape), "has too large a row shape");
    const std::uint64_t num_channels = num_items(table.row_shape);
    expect(num_channels > 0, "has no channels");
    expect(table.offsets.size() == num_channels && table.scales.size() == num_channels,
           "does not have an offset and a scale for each channel");
    expect(all_finite(table.offsets) && all_finite(table.scales), "has an offset or a scale that is not finite");

    const auto counts = table.num_literals;
    expect(counts.empty() || counts.size() == num_channels, "does not count the literals of each channel");
    const auto leaves_a_code = [&](std::uint8_t count) { return count < 1U << table.bits; };
    expect(std::all_of(counts.begin(), counts.end(), leaves_a_code), "has a channel of nothing but literals");
    expect(std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}) == table.literals.size(),
           "does not have as many literals as it counts");

    const std::uint64_t stored_size = table.stored_size();
    expect(column.dtype == DType::UInt8 && same_bytes(column.row_shape, Shape(&stored_size, 1)),
           "does not suit the column's dtype or row shape");
}

inline bool same_quantization(const Column& one, const Column& other) {
    if (!one.quantization || !other.quantization) {
        return !one.quantization && !other.quantization;
    }
    const Quantization& a = *one.quantization;
    const Quantization& b = *other.quantization;
    return a.bits == b.bits && same_bytes(a.row_shape, b.row_shape) && same_bytes(a.offsets, b.offsets) &&
           same_bytes(a.scales, b.scales) && same_bytes(a.num_literals, b.num_literals) &&
           same_bytes(a.literals, b.literals);
}

inline void check_retired_name(const NodeType& type, const Names& names) {
    const Quoted owner{type.name};
    require(names.is_list_of(DType::Int64, *type.retired_name), "G20", "the retired nodes of ", owner,
            " are not a list of Int64");
    const std::uint64_t count = names.shape(names.all[*type.retired_name]).front();
    require(count >= 1 && count <= type.num_nodes, "G20", owner, " cannot have ", count, " retired nodes");
    const bool has_known_ids = type.ids && type.ids->values;
    require(!has_known_ids || type.ids->order, "G20", owner, " has retired nodes, but its id map has no order");
}

inline void check_kind(const ColumnOf& where) {
    const auto expect = [&](bool condition, const char* fault) { require(condition, "G21", where, " ", fault); };
    const Column& column = where.column;
    if (!column.is_ragged()) {
        expect(column.offsets_if_any.empty(), "is not ragged, but has offsets");
        return;
    }
    const auto values = column.places.arrays;
    const auto stored_alike = [](std::uint32_t a, std::uint32_t b) { return (a == none) == (b == none); };
    expect(std::equal(values.begin(), values.end(), column.offsets().places.arrays.begin(), stored_alike),
           "does not have its values and its offsets for the same partitions");
    expect(!column.quantization, "is both ragged and quantized");
    expect(num_items(column.row_shape) > 0, "is ragged, and has values of no items");
    if (column.kind == ColumnKind::Text || column.kind == ColumnKind::Bytes) {
        expect(column.dtype == DType::UInt8 && column.row_shape.empty(), "holds texts or bytes, but is not of UInt8");
    }
}

inline void check_reverses(const std::vector<Relation>& relations) {
    for (std::size_t number = 0; number < relations.size(); ++number) {
        const Relation& own = relations[number];
        if (!own.reverse) {
            continue;
        }
        require(*own.reverse < relations.size(), "G22", "the reverse of ", Quoted{own.name}, " is no relation");
        const Relation& other = relations[*own.reverse];
        require(other.src_type == own.dst_type && other.dst_type == own.src_type && other.reverse == number, "G22",
                "the reverse of ", Quoted{own.name}, " joins other node types, or does not name it back");
    }
}

inline void check_declared_time(std::string_view owner, const std::vector<Column>& data) {
    const Column* time = declared_time(data);
    for (const Column& column : data) {
        require(!column.is_time || &column == time, "G23", Quoted{owner}, " declares two columns as its time");
    }
    require(time == nullptr || (!time->is_ragged() && time->row_shape.empty() && !time->places.labels), "G23",
            "the declared time of ", Quoted{owner}, " does not hold single numbers");
}

inline void check_declared_times(const Graph& graph) {
    for (const NodeType& type : types_of(graph)) {
        check_declared_time(type.name, type.data);
    }
    for (const auto& [relation, layout] : layouts_of(graph)) {
        check_declared_time(relation.name, layout.data);
        const auto declared_alike = [](const Column& a, const Column& b) { return a.is_time == b.is_time; };
        require(std::equal(layout.data.begin(), layout.data.end(), relation.layout().data.begin(), declared_alike),
                "G23", "the layouts of ", Quoted{relation.name}, " declare different times");
    }
}

inline void check_collection_outline(const Graph& graph) {
    const NodeType& graphs = graph.collection->graphs;
    require(graph.collection->starts.size() == graph.node_types.size(), "G24",
            "the collection does not have starts for each node type");
    for (const NodeType& type : types_of(graph)) {
        require(!type.retired_name, "G24", "a collection has retired nodes or graphs");
        for (std::size_t p = 0; p < graph.num_partitions; ++p) {
            require(graphs.bounds[p] < graphs.bounds[p + 1] || type.bounds[p] == type.bounds[p + 1], "G24",
                    "partition ", p, " has nodes, but no graph");
        }
    }
}

inline void check_features(const Graph& graph, const Names& names) {
    const auto columns = columns_of(graph);
    for (const ColumnOf& where : columns) {
        if (where.column.quantization) {
            check_quantization(where);
        }
    }
    for (const Relation& relation : graph.relations) {
        if (relation.csc && relation.csr) {
            const std::vector<Column>& data = relation.csc->data;
            require(std::equal(data.begin(), data.end(), relation.csr->data.begin(), same_quantization), "G19",
                    "the layouts of ", Quoted{relation.name}, " quantize a column differently");
        }
    }
    for (const NodeType& type : graph.node_types) {
        if (type.retired_name) {
            check_retired_name(type, names);
        }
    }
    for (const ColumnOf& where : columns) {
        check_kind(where);
    }
    check_reverses(graph.relations);
    check_declared_times(graph);
    if (graph.collection) {
        check_collection_outline(graph);
    }
}

} // namespace gformat::detail
