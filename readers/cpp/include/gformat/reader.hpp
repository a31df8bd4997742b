// Reads gformat files, format version 1. This is the header to include.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <gformat/array.hpp>
#include <gformat/detail/checksums.hpp>
#include <gformat/detail/collections.hpp>
#include <gformat/detail/data_rows.hpp>
#include <gformat/detail/edges.hpp>
#include <gformat/detail/expansions.hpp>
#include <gformat/detail/folder.hpp>
#include <gformat/detail/id_invariants.hpp>
#include <gformat/detail/item_invariants.hpp>
#include <gformat/detail/layout_agreement.hpp>
#include <gformat/detail/layout_invariants.hpp>
#include <gformat/detail/mapping.hpp>
#include <gformat/detail/open_graph.hpp>
#include <gformat/detail/ragged_invariants.hpp>
#include <gformat/detail/retired.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>
#include <gformat/options.hpp>
#include <gformat/row.hpp>
#include <gformat/value.hpp>

struct gformat_graph;

namespace gformat {

/// One generation of a file, or several parts of one graph as if they were one file. What it gives never changes, and
/// threads may share it. Every failure is an Error.
class File {
public:
    /// Maps a file, or the parts in a folder that `gformat split` wrote, and checks the structure (rules P, H, S, N
    /// and G). It reads the preambles and the headers only.
    [[nodiscard]] static File open(const std::filesystem::path& path, const Options& options = {}) {
        return open_parts(std::span(&path, 1), options);
    }

    /// The same for several files or folders, which have to be parts of one graph. They need not be all of it.
    [[nodiscard]] static File open_parts(std::span<const std::filesystem::path> paths, const Options& options = {}) {
        std::vector<detail::OpenedPart> parts;
        const auto add = [&](const std::filesystem::path& path) {
            naming(path.native(), [&] { parts.push_back(open_one(path)); });
        };
        for (const std::filesystem::path& path : paths) {
            if (!is_folder(path)) {
                add(path);
                continue;
            }
            for (const std::filesystem::path& inner : detail::parts_in(path)) {
                add(inner);
            }
        }
        return {std::move(parts), options};
    }

    /// As open(), over memory, which has to start at a multiple of 8, stay unchanged and outlast the File.
    [[nodiscard]] static File from_bytes(std::span<const std::byte> bytes, const Options& options = {}) {
        return parts_from_bytes(std::span(&bytes, 1), options);
    }

    /// As open_parts(), over such memory.
    [[nodiscard]] static File parts_from_bytes(std::span<const std::span<const std::byte>> files,
                                               const Options& options = {}) {
        std::vector<detail::OpenedPart> parts;
        for (const detail::Bytes bytes : files) {
            if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 != 0) {
                detail::fail(Error::Kind::Usage, "the bytes do not start at a multiple of 8");
            }
            parts.push_back(detail::open_part(bytes, bytes));
        }
        return {std::move(parts), options};
    }

    /// Of several parts, that of the first.
    [[nodiscard]] std::uint64_t generation() const { return store().parts().front().slot.generation; }
    [[nodiscard]] const Graph& graph() const& { return open_->graph(); }

    /// The node that has an original id, if any does. An integer id is spelled in decimal, without leading zeros.
    /// Throws NotStored where the id is not here, but may be in a partition that is absent.
    [[nodiscard]] std::optional<std::uint64_t> find(const NodeType& type, std::string_view id) const {
        return open_->ids_of(type).find(id);
    }

    [[nodiscard]] std::optional<std::uint64_t> find(const NodeType& type, std::integral auto id) const {
        return find(type, std::to_string(id));
    }

    /// The original id of a node, as find() takes it. Throws NotFound for a retired node.
    [[nodiscard]] std::string id(const NodeType& type, std::uint64_t node) const {
        return open_->ids_of(type).id(node);
    }

    /// Whether a node was deleted. It then has no id and no edges, and its rows of data mean nothing.
    [[nodiscard]] bool is_retired(const NodeType& type, std::uint64_t node) const {
        return open_->ids_of(type).is_retired(node);
    }

    /// The numbers of the retired nodes in ascending order, as Int64, if there are any.
    [[nodiscard]] std::optional<Array> retired(const NodeType& type) const {
        return store().retired(open_->ids_of(type).type());
    }

    /// The nodes that one graph of a collection has, of the node type at an index. Throws NotFound for no collection.
    [[nodiscard]] NodeRange nodes_of(std::uint64_t graph_number, std::size_t node_type = 0) const {
        return detail::nodes_of(store(), graph(), graph_number, node_type);
    }

    /// The edges of one node. It checks what it reads against I1 to I3, so it is safe without validate().
    [[nodiscard]] Row row(const Layout& layout, std::uint64_t node) const& { return {store(), layout, node}; }

    /// Copies each node's row of a node data column to `out`, one after another. T is as for Array.
    template <class T> void gather(const Column& column, std::span<const std::uint64_t> nodes, std::span<T> out) const {
        detail::DataRows::of<T>(store(), column).gather(nodes, std::as_writable_bytes(out));
    }

    template <class T>
    [[nodiscard]] std::vector<T> gather(const Column& column, std::span<const std::uint64_t> nodes) const {
        std::vector<T> values = detail::DataRows::of<T>(store(), column).template allocate<T>(nodes.size());
        gather<T>(column, nodes, values);
        return values;
    }

    /// The row of one node.
    template <class T> [[nodiscard]] std::vector<T> gather(const Column& column, std::uint64_t node) const {
        return gather<T>(column, std::span(&node, 1));
    }

    /// The text, bytes or list that a node has in a ragged column. It checks I16 and I17 for that row.
    [[nodiscard]] Value value(const Column& column, std::uint64_t node) const& {
        store().expect_own(column);
        detail::expect_node_data(column);
        const auto bounds = column.places.rows.partitions.bounds();
        detail::expect_node(node, bounds.back());
        const std::size_t p = detail::range_of(bounds, node);
        return {store(), column, p, node - bounds[p]};
    }

    /// Whether the file holds an array for this partition of a column. It never does where the column has no rows.
    [[nodiscard]] bool stores(const Column& column, std::size_t partition) const {
        return store().stores(column, partition);
    }

    /// An empty array where the column has no rows. Throws NotStored where the rows lie in another file.
    /// Quantized data reads as floats, and the `indptr` of sparse rows as one with an entry for every row.
    [[nodiscard]] Array array(const Column& column, std::size_t partition) const {
        return detail::expanded_array(store(), graph(), column, partition);
    }

    /// The same, but quantized data comes as its codes, and the `indptr` of sparse rows as it goes with `rows`.
    [[nodiscard]] Array stored_array(const Column& column, std::size_t partition) const {
        return store().array(column, partition);
    }

    /// The texts that a column's values stand for, each ended by a zero byte, if it has any.
    [[nodiscard]] std::optional<Array> labels(const Column& column) const { return store().labels(column); }

    /// The names of the blobs in this file, in ascending order.
    [[nodiscard]] std::vector<std::string_view> blobs() const& { return keys_under("blobs/"); }

    /// The names of the blobs that lie in other parts of the graph, and not in this file.
    [[nodiscard]] std::vector<std::string_view> absent_blobs() const& {
        auto names = keys_under("absent-blobs/");
        std::erase_if(names, [&](std::string_view name) { return find_blob(name).has_value(); });
        return names;
    }

    /// Throws NotStored unless blobs() lists the name.
    [[nodiscard]] Array blob(std::string_view name) const& {
        const auto found = find_blob(name);
        if (!found) {
            detail::fail(Error::Kind::NotStored, "this file does not store the blob ", detail::Quoted{name});
        }
        return store().array(*found);
    }

    // What these give for a temporary File would outlive the map.
    void graph() const&& = delete;
    void row(const Layout& layout, std::uint64_t node) const&& = delete;
    void value(const Column& column, std::uint64_t node) const&& = delete;
    void blobs() const&& = delete;
    void absent_blobs() const&& = delete;
    void blob(std::string_view name) const&& = delete;

    /// Calls visit(source, destination) with the global node numbers of each edge of a partition, in stored order.
    /// Checks the checksums, I1, I2 and I12 of the partition before the first call.
    template <class Visit> void for_each_edge(const Layout& layout, std::size_t partition, Visit&& visit) const {
        detail::walk_edges(store(), layout, partition, store().budget(), std::forward<Visit>(visit));
    }

    /// Checks the rules C for the whole file, in constant memory.
    void verify_checksums() const {
        for (const detail::Part& part : store().parts()) {
            naming(part.path, [&] { detail::check_checksums(part.file, part.names.segments); });
        }
    }

    /// Checks every rule that opening did not: C, then I.
    void validate() const {
        verify_checksums();
        detail::check_ragged(store(), graph());
        detail::check_layouts(store(), graph());
        detail::check_layouts_agree(store(), graph());
        detail::check_retired(store(), graph());
        detail::check_collection(store(), graph());
        detail::check_ids(store(), graph());
        detail::check_labels(store(), graph());
        for (const detail::Part& part : store().parts()) {
            detail::check_booleans(store(), part);
        }
    }

private:
    friend struct ::gformat_graph; // the options of the C interface cannot grow, so it sets Options::verify later

    File(std::vector<detail::OpenedPart> parts, const Options& options)
        : open_(std::make_shared<const detail::OpenGraph>(std::move(parts), options)) {}

    static bool is_folder(const std::filesystem::path& path) {
        std::error_code ignored; // opening the path reports it
        return std::filesystem::is_directory(path, ignored);
    }

    static detail::OpenedPart open_one(const std::filesystem::path& path) {
        detail::Mapping mapping = detail::map_file(path);
        detail::OpenedPart opened = detail::open_part(mapping.preamble, mapping.bytes);
        opened.part.owner = std::move(mapping.owner);
        opened.part.path = path.native();
        return opened;
    }

    /// Adds to the message of a broken rule which file breaks it.
    template <class Check> static void naming(std::string_view path, Check check) {
        try {
            check();
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Invalid || path.empty()) {
                throw;
            }
            std::string message = std::string(error.what()) + ", in ";
            detail::append(message, detail::Quoted{path});
            throw Error(error.kind(), message, error.rule().data());
        }
    }

    [[nodiscard]] const detail::Store& store() const { return open_->store(); }

    [[nodiscard]] std::optional<detail::Located> find_blob(std::string_view name) const {
        const std::string key = "blobs/" + std::string(name);
        for (const detail::Part& part : store().parts()) {
            const auto found = part.names.lower_bound(key);
            if (found != part.names.all.end() && part.names.key(*found) == key) {
                return detail::Located{part, *found};
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::vector<std::string_view> keys_under(std::string_view prefix) const {
        std::set<std::string_view> keys;
        for (const detail::Part& part : store().parts()) {
            const detail::Names& names = part.names;
            auto name = names.lower_bound(prefix);
            for (; name != names.all.end() && names.key(*name).starts_with(prefix); ++name) {
                keys.insert(names.key(*name).substr(prefix.size()));
            }
        }
        return {keys.begin(), keys.end()};
    }

    std::shared_ptr<const detail::OpenGraph> open_;
};

} // namespace gformat
