// Opens one file: all the rules of its structure, in their order.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <gformat/detail/column_rules.hpp>
#include <gformat/detail/describe.hpp>
#include <gformat/detail/feature_rules.hpp>
#include <gformat/detail/graph_rules.hpp>
#include <gformat/detail/names.hpp>
#include <gformat/detail/partition_rules.hpp>
#include <gformat/detail/verified_blocks.hpp>
#include <gformat/error.hpp>
#include <gformat/graph.hpp>

namespace gformat::detail {

/// One of the files behind a graph, or the only one.
struct Part {
    std::shared_ptr<void> owner; // keeps `file` mapped
    std::string path;            // empty for a file in memory
    Bytes file;
    Names names;
    Slot slot{};
    std::unique_ptr<VerifiedBlocks> verified;
};

struct OpenedPart {
    Part part;
    Graph graph;
};

inline OpenedPart open_part(Bytes preamble, Bytes file) {
    OpenedPart opened;
    Part& part = opened.part;
    part.file = file;
    part.slot = current_slot(preamble, file.size());
    const schema::Header& header = read_header(file, part.slot);
    check_segments(header, part.slot);
    part.names = read_names(header);
    part.verified = std::make_unique<VerifiedBlocks>(file, part.names.segments);
    check_graph(header);
    opened.graph = describe(header);
    check_partitions(opened.graph);
    check_columns(opened.graph, part.names);
    check_features(opened.graph, part.names);
    describe_for_users(opened.graph, part.names);
    return opened;
}

} // namespace gformat::detail
