// Labels and booleans: rules I10 and I11.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include <gformat/detail/decoder.hpp>
#include <gformat/detail/store.hpp>
#include <gformat/detail/traverse.hpp>
#include <gformat/detail/utf8.hpp>
#include <gformat/detail/values.hpp>

namespace gformat::detail {

inline void check_label_texts(Quoted key, std::string_view text) {
    require(is_utf8(text) && (text.empty() || text.back() == '\0'), "I10", key,
            " is not UTF-8 that ends with a zero byte");
}

inline std::int64_t count_labels(const Array& array, Budget budget) {
    const Values labels(array, budget);
    const std::string_view text = as_text(labels.bytes());
    check_label_texts(labels.key(), text);
    return std::count(text.begin(), text.end(), '\0');
}

inline void check_labels(const Store& store, const Graph& graph) {
    // By segment, so that labels which many columns share are read once.
    std::map<const Segment*, std::int64_t> counts;
    for (const ColumnOf& where : columns_of(graph)) {
        const auto labels = store.labels(where.column);
        if (!labels || !labels->supported() || !has_known_kind(where.column)) {
            continue;
        }
        const Located located = store.locate(*where.column.places.labels);
        const auto [entry, is_new] = counts.try_emplace(located.part.names.segment(located.name));
        if (is_new) {
            entry->second = count_labels(*labels, store.budget());
        }
        const std::int64_t count = entry->second;
        each_readable(store, where.column, store.budget(), [&](const Values& codes, std::size_t) {
            for (std::uint64_t i = 0; i < codes.size(); ++i) {
                const std::int64_t code = codes.integer(i);
                require(code >= -1 && code < count, "I10", "item ", i, " of ", codes.key(), " is ", code,
                        ", and there are ", count, " labels");
            }
        });
    }
}

inline void check_booleans(const Store& store, const Part& part) {
    std::set<std::uint32_t> seen;
    Decoder decoder;
    for (const Name& name : part.names.all) {
        if (name.dtype() != DType::Bool || name.segment() == none || !store.array({part, name}).supported()) {
            continue;
        }
        const bool is_new = seen.insert(name.segment()).second;
        if (!is_new) {
            continue;
        }
        const Blocks blocks(part.file, *part.names.segment(name));
        for (std::uint64_t block = 0; block < blocks.count(); ++block) {
            const Bytes items = decoder.plain(blocks, block);
            require(std::all_of(items.begin(), items.end(), [](std::byte item) { return item <= std::byte{1}; }), "I11",
                    Quoted{part.names.key(name)}, " holds a byte other than 0 and 1");
        }
    }
}

} // namespace gformat::detail
