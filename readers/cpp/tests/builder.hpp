// Builds the files that are too large for the conformance suite to hold.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include <zstd.h>

#include <gformat/reader.hpp>

#include "../fuzz/repair.hpp"
#include "samples.hpp"

namespace gformat::test {

/// A graph of one node and no edges, with at most one blob.
struct Recipe {
    std::uint32_t blob_mebibytes = 0; // of zeros, compressed
    std::uint32_t num_tables = 2;     // the header, the node type, and one metadata entry again and again
    std::uint32_t num_relations = 0;  // all the same table
};

inline Content build(const Recipe& recipe) {
    constexpr std::uint32_t block_size = 1U << 20U;
    Content file = sample("valid/example.gf");
    file.resize(detail::preamble_size);
    const auto append = [&](const void* data, std::size_t size) {
        const std::size_t offset = (file.size() + 7) / 8 * 8;
        file.resize(offset + size);
        std::memcpy(&file[offset], data, size);
        return offset;
    };

    std::vector<schema::Segment> segments;
    std::vector<schema::Name> names;
    const std::string key = "blobs/zeros";
    const std::vector<std::uint64_t> dims{std::uint64_t{recipe.blob_mebibytes} * block_size};
    if (recipe.blob_mebibytes > 0) {
        const Content zeros(block_size);
        Content frame(ZSTD_compressBound(block_size));
        frame.resize(ZSTD_compress(frame.data(), frame.size(), zeros.data(), zeros.size(), 1));
        Content stored;
        std::vector<std::uint64_t> table;
        for (std::uint32_t block = 0; block < recipe.blob_mebibytes; ++block) {
            stored.insert(stored.end(), frame.begin(), frame.end());
            table.insert(table.end(), {stored.size(), 0});
        }
        const std::uint64_t offset = append(stored.data(), stored.size());
        segments.emplace_back(offset, stored.size(), dims[0], append(table.data(), 8 * table.size()), 0, 8, block_size,
                              schema::Codec::Zstd, 1);
        names.emplace_back(0, 0, 0, key.size(), DType::UInt8, 1);
    }

    flatbuffers::FlatBufferBuilder out;
    const std::vector<std::uint64_t> bounds{0, 1};
    const std::vector<std::uint8_t> keys(key.begin(), key.end());
    const std::vector<std::uint8_t> present{1};
    const std::vector types{schema::CreateNodeTypeDirect(out, "node", 1, &bounds)};
    const std::vector relations(recipe.num_relations, schema::CreateRelationDirect(out, 0, "r"));
    const std::vector metadata(recipe.num_tables - 2, schema::CreateEntryDirect(out, "", ""));
    schema::FinishHeaderBuffer(out, schema::CreateHeaderDirect(out, nullptr, nullptr, 8, &segments, &names, &keys,
                                                               &dims, 1, &present, &types, &relations, &metadata));
    const std::uint64_t offset = append(out.GetBufferPointer(), out.GetSize());
    for (const std::uint64_t slot : {detail::slot_a_offset, detail::slot_b_offset}) {
        fuzz::put(file, slot, detail::Slot{1, offset, out.GetSize(), 0, file.size(), 0});
    }
    fuzz::repair(file);
    return file;
}

} // namespace gformat::test
