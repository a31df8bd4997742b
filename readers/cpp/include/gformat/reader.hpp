// Reads gformat files, format version 1. This is the header to include.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gformat/array.hpp>
#include <gformat/detail/checksums.hpp>
#include <gformat/detail/column_rules.hpp>
#include <gformat/detail/describe.hpp>
#include <gformat/detail/edges.hpp>
#include <gformat/detail/graph_rules.hpp>
#include <gformat/detail/id_invariants.hpp>
#include <gformat/detail/item_invariants.hpp>
#include <gformat/detail/layout_agreement.hpp>
#include <gformat/detail/layout_invariants.hpp>
#include <gformat/detail/mapping.hpp>
#include <gformat/detail/partition_rules.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat {

struct Options {
    /// The most bytes that one call may allocate for decoded arrays and for validation. A call that needs more throws
    /// Error::Kind::Limit. The default is 1 GiB or 32 times the file's size, whichever is more.
    std::optional<std::uint64_t> memory_limit;
};

/// One generation of a file. It never changes, so threads may share it. Every failure is an Error.
class File {
public:
    /// Maps the file and checks its structure (rules P, H, S, N and G). It reads the preamble and the header only.
    [[nodiscard]] static File open(const std::filesystem::path& path, const Options& options = {}) {
        detail::Mapping mapping = detail::map_file(path);
        return {std::move(mapping.owner), mapping.preamble, mapping.bytes, options};
    }

    /// The same over memory, which has to start at a multiple of 8, stay unchanged and outlast the File.
    [[nodiscard]] static File from_bytes(std::span<const std::byte> bytes, const Options& options = {}) {
        if (reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 != 0) {
            detail::fail(Error::Kind::Usage, "the bytes do not start at a multiple of 8");
        }
        return {nullptr, bytes, bytes, options};
    }

    [[nodiscard]] std::uint64_t generation() const { return generation_; }
    [[nodiscard]] const Graph& graph() const& { return graph_; }

    /// Whether the file holds an array for this partition of a column. It never does where the column has no rows.
    [[nodiscard]] bool stores(const Column& column, std::size_t partition) const {
        return store_.stores(column, partition);
    }

    /// An empty array where the column has no rows. Throws NotStored where the rows lie in another file.
    [[nodiscard]] Array array(const Column& column, std::size_t partition) const {
        return store_.array(column, partition);
    }

    /// The texts that a column's values stand for, each ended by a zero byte, if it has any.
    [[nodiscard]] std::optional<Array> labels(const Column& column) const { return store_.labels(column); }

    /// The names of the blobs in this file, in ascending order.
    [[nodiscard]] std::vector<std::string_view> blobs() const& { return keys_under("blobs/"); }

    /// The names of the blobs that lie in other parts of the graph, and not in this file.
    [[nodiscard]] std::vector<std::string_view> absent_blobs() const& {
        auto names = keys_under("absent-blobs/");
        std::erase_if(names, [&](std::string_view name) { return find_blob(name) != nullptr; });
        return names;
    }

    /// Throws NotStored unless blobs() lists the name.
    [[nodiscard]] Array blob(std::string_view name) const& {
        const detail::Name* found = find_blob(name);
        if (found == nullptr) {
            detail::fail(Error::Kind::NotStored, "this file does not store the blob ", detail::Quoted{name});
        }
        return store_.array(*found);
    }

    // What these give for a temporary File would outlive the map.
    void graph() const&& = delete;
    void blobs() const&& = delete;
    void absent_blobs() const&& = delete;
    void blob(std::string_view name) const&& = delete;

    /// Calls visit(source, destination) with the global node numbers of each edge of a partition, in stored order.
    /// Checks the checksums, I1 and I2 of the partition before the first call.
    template <class Visit> void for_each_edge(const Layout& layout, std::size_t partition, Visit&& visit) const {
        detail::walk_edges(store_, layout, partition, store_.budget(), std::forward<Visit>(visit));
    }

    /// Checks the rules C for the whole file, in constant memory.
    void verify_checksums() const { detail::check_checksums(store_.file, store_.names.segments); }

    /// Checks every rule that opening did not: C, then I.
    void validate() const {
        verify_checksums();
        detail::check_layouts(store_, graph_);
        detail::check_layouts_agree(store_, graph_);
        detail::check_ids(store_, graph_);
        detail::check_labels(store_, graph_);
        detail::check_booleans(store_);
    }

private:
    File(std::shared_ptr<void> owner, detail::Bytes preamble, detail::Bytes bytes, const Options& options)
        : owner_(std::move(owner)) {
        const detail::Slot slot = detail::current_slot(preamble, bytes.size());
        const schema::Header& header = detail::read_header(bytes, slot);
        detail::check_segments(header, slot);
        const std::uint64_t usual_limit = std::max<std::uint64_t>(1U << 30U, 32 * slot.committed);
        generation_ = slot.generation;
        store_ = {bytes, detail::read_names(header), options.memory_limit.value_or(usual_limit)};
        detail::check_graph(header);
        graph_ = detail::describe(header);
        detail::check_partitions(graph_);
        detail::check_columns(graph_, store_.names);
    }

    [[nodiscard]] const detail::Name* find_blob(std::string_view name) const {
        const std::string key = "blobs/" + std::string(name);
        const auto found = store_.names.lower_bound(key);
        return found != store_.names.all.end() && store_.names.key(*found) == key ? &*found : nullptr;
    }

    [[nodiscard]] std::vector<std::string_view> keys_under(std::string_view prefix) const {
        const detail::Names& names = store_.names;
        std::vector<std::string_view> keys;
        for (auto name = names.lower_bound(prefix); name != names.all.end() && names.key(*name).starts_with(prefix);
             ++name) {
            keys.push_back(names.key(*name).substr(prefix.size()));
        }
        return keys;
    }

    std::shared_ptr<void> owner_;
    std::uint64_t generation_ = 0;
    detail::Store store_;
    Graph graph_;
};

} // namespace gformat
