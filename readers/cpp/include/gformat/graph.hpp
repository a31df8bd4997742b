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

namespace gformat {

using IdKind = schema::IdKind;
using RowOrder = schema::RowOrder;

/// Has offset(), num_nodes() and num_edges().
using Partition = schema::Partition;

namespace detail {

/// How many rows a column has in each partition: the table under "Columns" in spec.md.
struct RowCounts {
    enum class Per { Node, NodeBoundary, TextByte, Edge, RowBoundary };

    Per per = Per::Node;
    std::span<const std::uint64_t> bounds;
    std::span<const Partition> partitions;

    /// For TextByte, the number is only good for whether it is 0.
    [[nodiscard]] std::uint64_t of(std::size_t p) const {
        if (per == Per::Edge) {
            return partitions[p].num_edges();
        }
        if (per == Per::RowBoundary) {
            return partitions[p].num_edges() == 0 ? 0 : partitions[p].num_nodes() + 1;
        }
        const std::uint64_t nodes = bounds[p + 1] - bounds[p];
        return per == Per::NodeBoundary && nodes > 0 ? nodes + 1 : nodes;
    }
};

/// Where the arrays of a column are: indexes into the header's names.
struct ColumnPlaces {
    std::span<const std::uint32_t> arrays;
    std::optional<std::uint32_t> labels;
    RowCounts rows;
};

} // namespace detail

/// One array per partition, which File::array() gives.
struct Column {
    DType dtype{};
    std::span<const std::uint64_t> row_shape;
    // These three are empty except in data columns.
    std::string_view name;
    std::string_view time_unit; // "s", "ms", "us", "ns", or empty for none and for any other
    std::string_view tag;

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
};

struct Layout {
    bool rows_are_destinations = false; // true in CSC
    std::uint64_t index_limit = 0;      // the number of nodes of the type that `indices` refers to
    RowOrder row_order{};               // Unspecified for one that this reader does not know
    std::span<const Partition> partitions;
    Column indptr; // has no rows in a partition without edges
    Column indices;
    std::optional<Column> weights;
    std::optional<Column> edge_ids;
    std::vector<Column> data;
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
};

struct Graph {
    std::string_view graph_id;
    std::map<std::string_view, std::string_view> metadata;
    std::uint64_t num_partitions = 0;
    std::span<const std::uint8_t> present; // 0 or 1 for each partition
    std::vector<NodeType> node_types;
    std::vector<Relation> relations;
};

} // namespace gformat
