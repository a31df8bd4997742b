// Quantized data and retired nodes in the header: rules G18 to G20.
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

inline void check_features(const Graph& graph, const Names& names) {
    for (const ColumnOf& where : columns_of(graph)) {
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
}

} // namespace gformat::detail
