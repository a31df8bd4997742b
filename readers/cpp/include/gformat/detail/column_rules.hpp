// Columns: rules G8 to G16.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include <gformat/detail/names.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

/// Whether the column has one item per row, of one of the dtypes.
inline bool is_flat(const Column& column, std::initializer_list<DType> dtypes) {
    return column.row_shape.empty() && std::find(dtypes.begin(), dtypes.end(), column.dtype) != dtypes.end();
}

inline bool has_right_types(const IdMap& ids) {
    if (ids.order && !is_flat(*ids.order, {DType::Int64})) {
        return false;
    }
    if (ids.kind == IdKind::Integer) {
        return is_flat(*ids.values, {DType::Int64, DType::UInt64});
    }
    return is_flat(*ids.values, {DType::UInt8}) && is_flat(*ids.offsets, {DType::Int64});
}

inline void check_id_columns(const Graph& graph) {
    for (const NodeType& type : types_of(graph)) {
        if (type.ids && type.ids->values) {
            const bool needs_offsets = type.ids->kind != IdKind::Integer;
            require(type.ids->offsets.has_value() == needs_offsets, "G8", "the id map of ", Quoted{type.name},
                    needs_offsets ? " lacks its offsets" : " has needless offsets");
        }
    }
    for (const NodeType& type : types_of(graph)) {
        if (type.ids && type.ids->values) {
            require(has_right_types(*type.ids), "G9", "a column of the id map of ", Quoted{type.name},
                    " has a wrong dtype or row shape");
        }
    }
}

inline void check_layout_types(const LayoutOf& where) {
    const auto expect = [&](bool condition, const char* role) {
        require(condition, "G9", "the ", role, " in ", where, " cannot have that dtype or row shape");
    };
    const Layout& layout = where.layout;
    expect(is_flat(layout.indices, {DType::Int32, DType::Int64}), "indices");
    expect(is_flat(layout.indptr, {layout.indices.dtype, DType::Int64}), "indptr");
    expect(!layout.rows || is_flat(*layout.rows, {layout.indptr.dtype}), "rows");
    expect(!layout.edge_ids || is_flat(*layout.edge_ids, {DType::Int32, DType::Int64}), "edge ids");
    expect(!layout.weights || layout.weights->row_shape.empty(), "weights");
}

/// One entry of a column's `arrays`.
struct ArrayOf {
    const ColumnOf& where;
    std::size_t entry;
    std::size_t partition;
    std::uint32_t name;
};

inline bool is_rightly_stored(const ArrayOf& array, const Graph& graph) {
    const Column& column = array.where.column;
    const bool is_stored = array.name != none;
    const bool is_present = graph.present[array.partition] != 0;
    if (column.places.rows.of(array.partition) == 0) {
        return !is_stored;
    }
    if (column.places.rows.per == RowCounts::Per::SparseRow) {
        return is_present || !is_stored;
    }
    return !column.tag.empty() || is_stored == is_present;
}

inline bool has_right_rows(const ArrayOf& array, std::uint64_t count, const Names& names) {
    if (array.where.column.is_ragged()) {
        return true;
    }
    const RowCounts& rows = array.where.column.places.rows;
    if (rows.per == RowCounts::Per::TextByte || rows.per == RowCounts::Per::SparseRow) {
        return count > 0;
    }
    const Column* sparse_rows = array.where.sparse_rows;
    if (sparse_rows == nullptr || sparse_rows->places.arrays[array.entry] == none) {
        return count == rows.of(array.partition);
    }
    // columns_of() lists `rows` before `indptr`, so this shape has passed G12 and has one dimension.
    const Shape shape_of_rows = names.shape(names.all[sparse_rows->places.arrays[array.entry]]);
    return count == shape_of_rows.front() + 1;
}

inline bool suits_its_column(const ArrayOf& array, const Names& names) {
    if (array.name == none) {
        return true;
    }
    const Column& column = array.where.column;
    const Name& name = names.all[array.name];
    const Shape shape = names.shape(name);
    if (name.dtype() != column.dtype || shape.empty()) {
        return false;
    }
    return has_right_rows(array, shape.front(), names) && same_bytes(shape.subspan(1), column.row_shape);
}

inline void check_column_arrays(const Graph& graph, const Names& names, const std::vector<ColumnOf>& columns) {
    const auto each_array = [&](const char* rule, const char* fault, auto holds) {
        for (const ColumnOf& where : columns) {
            const ColumnPlaces& places = where.column.places;
            for (std::size_t entry = 0; entry < places.arrays.size(); ++entry) {
                const ArrayOf array{where, entry, places.listed()[entry], places.arrays[entry]};
                require(holds(array), rule, "partition ", array.partition, " of ", where, " ", fault);
            }
        }
    };
    for (const ColumnOf& where : columns) {
        const ColumnPlaces& places = where.column.places;
        require(places.arrays.size() == places.listed().size(), "G10", where,
                " does not have one array for each partition that is listed");
    }
    each_array("G10", "refers to a missing name",
               [&](const ArrayOf& array) { return array.name == none || array.name < names.all.size(); });
    each_array("G11", "is missing, or should not be stored",
               [&](const ArrayOf& array) { return is_rightly_stored(array, graph); });
    each_array("G12", "has a wrong dtype or shape",
               [&](const ArrayOf& array) { return suits_its_column(array, names); });
}

inline void check_column_names(std::string_view owner, const std::vector<Column>& data) {
    std::set<std::string_view> seen;
    for (const Column& column : data) {
        const bool is_new = seen.insert(column.name).second;
        require(is_new && !column.name.empty(), "G13", "the column name ", Quoted{column.name}, " in ", Quoted{owner},
                " is empty or repeated");
    }
}

inline bool same_type(const Column& a, const Column& b) {
    return a.name == b.name && a.dtype == b.dtype && a.kind == b.kind && same_bytes(a.row_shape, b.row_shape);
}

inline bool same_columns(const Layout& a, const Layout& b) {
    if (a.weights.has_value() != b.weights.has_value() || a.edge_ids.has_value() != b.edge_ids.has_value()) {
        return false;
    }
    if (a.weights && !same_type(*a.weights, *b.weights)) {
        return false;
    }
    return std::equal(a.data.begin(), a.data.end(), b.data.begin(), b.data.end(), same_type);
}

inline void check_columns(const Graph& graph, const Names& names) {
    const auto layouts = layouts_of(graph);
    const auto columns = columns_of(graph);
    check_id_columns(graph);
    if (graph.collection) {
        for (const Column& starts : graph.collection->starts) {
            require(is_flat(starts, {DType::Int64}), "G9", "the starts of the collection are not single Int64");
        }
    }
    for (const LayoutOf& where : layouts) {
        check_layout_types(where);
    }
    for (const ColumnOf& where : columns) {
        require(is_row_shape(where.column.row_shape), "G9", where, " has too large a row shape");
    }
    check_column_arrays(graph, names, columns);
    for (const NodeType& type : types_of(graph)) {
        check_column_names(type.name, type.data);
    }
    for (const auto& [relation, layout] : layouts) {
        check_column_names(relation.name, layout.data);
    }
    for (const ColumnOf& where : columns) {
        if (const auto labels = where.column.places.labels) {
            require(names.is_list_of(DType::UInt8, *labels), "G14", "the labels of ", where, " are not bytes");
            require(is_signed_integer(where.column.dtype), "G14", where, " has labels but no signed integers");
        }
    }
    for (const Relation& relation : graph.relations) {
        if (relation.csc && relation.csr) {
            require(same_columns(*relation.csc, *relation.csr), "G15", "the layouts of ", Quoted{relation.name},
                    " have different columns");
        }
    }
    for (const LayoutOf& where : layouts) {
        if (where.layout.row_order == RowOrder::Time) {
            const Column* time = time_column(where.layout);
            require(time != nullptr && !time->is_ragged() && time->row_shape.empty(), "G16", where,
                    " is in time order, but has no column \"time\" of one item per edge");
        }
    }
}

} // namespace gformat::detail
