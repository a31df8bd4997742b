// What the header says of the graph. Texts and spans point into the file, and last as long as its File.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <gformat/dtype.hpp>
#include <gformat/error.hpp>
#include <gformat/partitions.hpp>
#include <gformat/quantization.hpp>

namespace gformat {

using IdKind = schema::IdKind;
using RowOrder = schema::RowOrder;

namespace detail {

class Store;

/// How many rows a column has in each partition: the table under "Columns" in spec.md.
struct RowCounts {
    enum class Per { Node, NodeBoundary, TextByte, Edge, RowBoundary, SparseRow };

    Per per = Per::Node;
    Partitions partitions; // for a node type, only the bounds and the listing

    /// For TextByte, SparseRow and the RowBoundary of a sparse partition, the number is only good for whether it is 0.
    [[nodiscard]] std::uint64_t of(std::size_t p) const {
        const std::uint64_t num_nodes = partitions.bounds()[p + 1] - partitions.bounds()[p];
        switch (per) {
        case Per::Node:
        case Per::TextByte:
            return num_nodes;
        case Per::NodeBoundary:
            return num_nodes == 0 ? 0 : num_nodes + 1;
        case Per::RowBoundary:
            return partitions[p].num_edges() == 0 ? 0 : num_nodes + 1;
        default:
            return partitions[p].num_edges();
        }
    }
};

/// Says which layout of a Graph is meant, in a way that holds in a copy too.
struct LayoutPlace {
    std::size_t relation = 0;
    bool is_csc = false;
};

/// Where the arrays of a column are: the numbers of names, as the Store counts them.
struct ColumnPlaces {
    std::span<const std::uint32_t> arrays; // one for each listed partition
    std::optional<std::uint32_t> labels;
    RowCounts rows;
    std::optional<LayoutPlace> sparse_in; // for the `indptr` of a layout that has `rows`
    const void* origin = nullptr;         // the column's table in the header
    const Store* joined_in = nullptr;     // null in a graph of one file

    [[nodiscard]] const Listing& listed() const { return rows.partitions.listed(); }
};

/// Throws NotFound unless one of the items has the name.
template <class Item> const Item& named(const std::vector<Item>& items, std::string_view name, const char* what) {
    for (const Item& item : items) {
        if (item.name == name) {
            return item;
        }
    }
    fail(Error::Kind::NotFound, "there is no ", what, " named ", Quoted{name});
}

} // namespace detail

/// One array per partition, which File::array() gives.
struct Column {
    DType dtype{}; // Float32 where the column is quantized
    std::span<const std::uint64_t> row_shape;
    // These four are empty except in data columns.
    std::string_view name;
    std::string_view time_unit; // "s", "ms", "us", "ns", or empty for none and for any other
    std::string_view tag;
    std::optional<Quantization> quantization;

    detail::ColumnPlaces places; // for File, and no part of the interface
};

/// The original ids. A map of a kind that this reader does not know has no columns.
struct IdMap {
    IdKind kind{};
    std::optional<Column> values;
    std::optional<Column> offsets;
    std::optional<Column> order;
};

struct NodeType {
    std::string_view name;
    std::uint64_t num_nodes = 0;
    std::span<const std::uint64_t> bounds;
    std::vector<Column> data;
    std::optional<IdMap> ids;
    std::uint64_t num_retired = 0; // deleted nodes, which `num_nodes` counts too

    std::optional<std::uint32_t> retired_name; // for File, and no part of the interface

    [[nodiscard]] const Column& column(std::string_view key) const { return detail::named(data, key, "node data"); }
};

struct Layout {
    bool rows_are_destinations = false; // true in CSC
    std::uint64_t index_limit = 0;      // the number of nodes of the type that `indices` refers to
    RowOrder row_order{};               // Unspecified for one that this reader does not know
    Partitions partitions;
    Column indptr; // has no rows in a partition without edges
    Column indices;
    std::optional<Column> weights;
    std::optional<Column> edge_ids;
    std::vector<Column> data;
    std::uint64_t edge_id_limit = 0; // every edge id is below this

    /// The rows that have edges, in the partitions where File::stores() is true of it. Reads use this by themselves.
    std::optional<Column> rows;

    [[nodiscard]] const Column& column(std::string_view key) const { return detail::named(data, key, "edge data"); }
};

struct Relation {
    std::uint32_t src_type = 0;
    std::string_view name;
    std::uint32_t dst_type = 0;
    std::uint64_t num_edges = 0;
    std::uint64_t num_records = 0;
    bool mirrored = false;
    std::optional<Layout> csc;
    std::optional<Layout> csr;

    /// CSC if it is stored, else CSR.
    [[nodiscard]] const Layout& layout() const { return csc ? *csc : csr.value(); }

    /// The layout whose rows are each node's in-edges. Throws NotFound where the file lacks it.
    [[nodiscard]] const Layout& in_edges() const {
        if (!csc) {
            detail::fail(Error::Kind::NotFound, "the in-edges of ", detail::Quoted{name},
                         " need the CSC layout; convert the file with --layout both");
        }
        return *csc;
    }

    /// The layout whose rows are each node's out-edges. Throws NotFound where the file lacks it.
    [[nodiscard]] const Layout& out_edges() const {
        if (!csr) {
            detail::fail(Error::Kind::NotFound, "the out-edges of ", detail::Quoted{name},
                         " need the CSR layout; convert the file with --layout both");
        }
        return *csr;
    }
};

struct Graph {
    std::string_view graph_id;
    std::map<std::string_view, std::string_view> metadata;
    std::uint64_t num_partitions = 0;
    std::span<const std::uint8_t> present; // 0 or 1 for each partition
    std::vector<NodeType> node_types;
    std::vector<Relation> relations;

    [[nodiscard]] const NodeType& node_type(std::string_view name) const {
        return detail::named(node_types, name, "node type");
    }

    /// `src` and `dst` are the names of node types.
    [[nodiscard]] const Relation& relation(std::string_view src, std::string_view name, std::string_view dst) const {
        for (const Relation& each : relations) {
            if (each.name == name && node_types[each.src_type].name == src && node_types[each.dst_type].name == dst) {
                return each;
            }
        }
        detail::fail(Error::Kind::NotFound, "there is no relation ", detail::Quoted{name}, " from ",
                     detail::Quoted{src}, " to ", detail::Quoted{dst});
    }
};

} // namespace gformat
