// Uses every call of the reader on a file of any content, and checks what has to hold whatever the content is.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <gformat/reader.hpp>

#include "c_calls.hpp"
#include "promises.hpp"
#include "serving.hpp"

namespace gformat::fuzz {

inline constexpr Options options{.memory_limit = memory_limit, .cache_size = cache_size};

inline void exercise_array(const Array& array) {
    const auto all = array.read<std::byte>();
    promise(all.size() == array.size() * item_size(array.dtype()), "an array has the size of its shape");
    promise(array.compressed() || std::ranges::equal(all, array.view<std::byte>()), "a view equals a read");
    const std::size_t third = all.size() / 3;
    promise(std::ranges::equal(array.read<std::byte>(third, third), std::span(all).subspan(third, third)),
            "a range is a part of the whole");
    array.verify();
}

inline void exercise_edges(const File& file, const Relation& relation, const Layout& layout, std::size_t p) {
    const auto& types = file.graph().node_types;
    std::uint64_t count = 0;
    file.for_each_edge(layout, p, [&](std::uint64_t source, std::uint64_t destination) {
        promise(source < types[relation.src_type].num_nodes && destination < types[relation.dst_type].num_nodes,
                "an edge joins two nodes");
        ++count;
    });
    promise(count == layout.partitions[p].num_edges(), "a partition gives all its edges");
}

/// Reads the file even where validation fails, as a program that skips validation would. Returns as attempt() does.
inline std::string exercise_open_file(const File& file) {
    std::string verdict = attempt(false, [&] { file.validate(); });
    const bool valid = verdict.empty();
    for (const detail::ColumnOf& where : detail::columns_of(file.graph())) {
        for (const std::size_t p : where.column.places.listed()) {
            attempt(valid, [&] { exercise_array(file.array(where.column, p)); });
        }
        if (const auto labels = file.labels(where.column)) {
            attempt(valid, [&] { exercise_array(*labels); });
        }
    }
    for (const std::string_view name : file.blobs()) {
        attempt(valid, [&] { exercise_array(file.blob(name)); });
    }
    for (const detail::LayoutOf& where : detail::layouts_of(file.graph())) {
        for (std::size_t p = 0; p < file.graph().num_partitions; ++p) {
            attempt(valid, [&] { exercise_edges(file, where.relation, where.layout, p); });
        }
    }
    exercise_serving(file, valid);
    return verdict;
}

/// Returns the first rule broken, "" for a valid file, or "other". Throws std::logic_error where the reader breaks a
/// promise.
inline std::string exercise(std::span<const std::byte> bytes) {
    std::optional<File> opened;
    std::string verdict = attempt(false, [&] { opened = File::from_bytes(bytes, options); });
    if (!opened) {
        return verdict;
    }
    exercise_in_c(bytes);
    return exercise_open_file(*opened);
}

/// The same for two files as the parts of one graph.
inline void exercise_parts(std::span<const std::byte> first, std::span<const std::byte> second) {
    std::optional<File> opened;
    attempt(false, [&] { opened = File::parts_from_bytes(std::array{first, second}, options); });
    if (opened) {
        exercise_open_file(*opened);
    }
}

} // namespace gformat::fuzz
