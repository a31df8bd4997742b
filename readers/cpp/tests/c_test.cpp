// What only the C interface has: names, null pointers, outputs and messages.
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include <gformat.h>

#include "harness.hpp"
#include "samples.hpp"

using namespace gformat::test;
using Handle = std::unique_ptr<gformat_graph, decltype(&gformat_close)>;

static Handle open_in_c(const std::string& name) {
    gformat_graph* graph = nullptr;
    CHECK(gformat_open(sample_path("valid/" + name + ".gf").c_str(), &graph) == GFORMAT_OK);
    return {graph, gformat_close};
}

/// The handles of both-layouts.gf.
struct Handles {
    Handles() {
        CHECK(gformat_get_nodes(graph.get(), nullptr, &nodes) == GFORMAT_OK);
        CHECK(gformat_get_edges(graph.get(), nullptr, nullptr, nullptr, GFORMAT_IN, &edges) == GFORMAT_OK);
        CHECK(gformat_get_node_column(nodes, "x", &x) == GFORMAT_OK);
        CHECK(gformat_get_edge_column(edges, "time", &time) == GFORMAT_OK);
    }

    Handle graph = open_in_c("both-layouts");
    const gformat_nodes* nodes = nullptr;
    const gformat_edges* edges = nullptr;
    const gformat_column* x = nullptr;
    const gformat_column* time = nullptr;
};

TEST(a_name_may_be_left_out_where_one_thing_matches) {
    const Handle graph = open_in_c("heterogeneous");
    gformat_graph_info all{};
    CHECK(gformat_describe_graph(graph.get(), &all) == GFORMAT_OK);
    const gformat_nodes* nodes = nullptr;
    CHECK(gformat_get_nodes(graph.get(), nullptr, &nodes) == GFORMAT_USAGE);
    CHECK(gformat_get_nodes(graph.get(), "papers", &nodes) == GFORMAT_NOT_FOUND);
    CHECK(gformat_get_nodes(graph.get(), "paper", &nodes) == GFORMAT_OK && nodes == all.node_types[1]);
    const gformat_column* column = nullptr;
    CHECK(gformat_get_node_column(nodes, "month", &column) == GFORMAT_NOT_FOUND);

    const gformat_edges* edges = nullptr;
    const auto get = [&](const char* src, const char* name, const char* dst, gformat_direction direction) {
        return gformat_get_edges(graph.get(), src, name, dst, direction, &edges);
    };
    CHECK(get(nullptr, "writes", nullptr, GFORMAT_OUT) == GFORMAT_USAGE);
    CHECK(get("author", nullptr, nullptr, GFORMAT_OUT) == GFORMAT_OK && edges == all.layouts[1]);
    CHECK(get(nullptr, "writes", "author", GFORMAT_OUT) == GFORMAT_OK && edges == all.layouts[2]);
    CHECK(get(nullptr, "cites", nullptr, GFORMAT_OUT) == GFORMAT_NOT_FOUND);
    CHECK(get(nullptr, "reads", nullptr, GFORMAT_IN) == GFORMAT_NOT_FOUND);
    CHECK(get(nullptr, "cites", nullptr, 2) == GFORMAT_USAGE);
}

TEST(a_null_pointer_is_a_usage_error) {
    const Handles h;
    gformat_graph* graph = h.graph.get();
    const gformat_nodes* nodes = nullptr;
    const gformat_column* column = nullptr;
    gformat_graph_info info{};
    std::uint64_t number = 0;
    std::size_t size = 0;
    const std::array statuses{
        gformat_open("graph.gf", nullptr),
        gformat_open(nullptr, &graph),
        gformat_open_parts(nullptr, 1, nullptr, &graph),
        gformat_open_bytes(nullptr, 8, nullptr, &graph),
        gformat_set_verify(nullptr, 0),
        gformat_get_graphs(nullptr, &nodes),
        gformat_nodes_of(nullptr, 0, &number, &number),
        gformat_validate(nullptr),
        gformat_describe_graph(nullptr, &info),
        gformat_describe_graph(h.graph.get(), nullptr),
        gformat_describe_nodes(h.nodes, nullptr),
        gformat_describe_edges(h.edges, nullptr),
        gformat_describe_column(h.x, nullptr),
        gformat_get_nodes(nullptr, "node", &nodes),
        gformat_get_edges(h.graph.get(), nullptr, nullptr, nullptr, GFORMAT_IN, nullptr),
        gformat_get_node_column(h.nodes, nullptr, &column),
        gformat_get_edge_column(nullptr, "time", &column),
        gformat_find(h.nodes, nullptr, 1, &number),
        gformat_find(h.nodes, "fig", 3, nullptr),
        gformat_find_int64(nullptr, 1, &number),
        gformat_gather(h.x, nullptr, 1, GFORMAT_FLOAT32, &number, 8),
        gformat_gather(h.x, &number, 1, GFORMAT_FLOAT32, nullptr, 8),
        gformat_degree(nullptr, 0, &number),
        gformat_neighbors(h.edges, 1, 0, 1, nullptr),
        gformat_edge_ids(h.edges, 1, 0, 1, nullptr),
        gformat_edge_data(nullptr, 1, 0, 1, GFORMAT_INT64, &number, 8),
        gformat_id(h.nodes, 0, nullptr, 0, nullptr),
        gformat_column_kind(h.x, nullptr),
        gformat_get_reverse(nullptr, GFORMAT_IN, nullptr),
        gformat_get_node_time(nullptr, &column),
        gformat_get_edge_time(nullptr, &column),
        gformat_node_value(nullptr, 0, GFORMAT_UINT8, nullptr, 0, &size),
        gformat_edge_value(nullptr, 0, 0, GFORMAT_UINT8, nullptr, 0, &size),
        gformat_labels(nullptr, nullptr, 0, &size),
        gformat_metadata(h.graph.get(), nullptr, nullptr, 0, &size),
        gformat_blob(h.graph.get(), nullptr, nullptr, 0, &size),
    };
    for (const gformat_status status : statuses) {
        CHECK(status == GFORMAT_USAGE);
    }
    CHECK(graph == nullptr);
    CHECK(gformat_gather(h.x, nullptr, 0, GFORMAT_FLOAT32, nullptr, 0) == GFORMAT_OK);
    gformat_close(nullptr);
}

TEST(an_output_has_to_fit_in_size_and_dtype) {
    const Handles h;
    const std::uint64_t node = 1;
    std::array<float, 2> out{};
    CHECK(gformat_gather(h.x, &node, 1, GFORMAT_FLOAT32, out.data(), 7) == GFORMAT_USAGE);
    CHECK(gformat_gather(h.x, &node, 1, GFORMAT_INT32, out.data(), 8) == GFORMAT_USAGE);
    CHECK(gformat_gather(h.time, &node, 1, GFORMAT_INT64, out.data(), 8) == GFORMAT_USAGE);
    CHECK(gformat_edge_data(h.x, node, 0, 1, GFORMAT_FLOAT32, out.data(), 8) == GFORMAT_USAGE);
    CHECK(gformat_edge_data(h.time, node, 0, 2, GFORMAT_INT64, out.data(), 8) == GFORMAT_USAGE);
    CHECK(out == std::array<float, 2>{});

    std::string text = "......";
    std::size_t size = 0;
    CHECK(gformat_id(h.nodes, node, text.data(), 4, &size) == GFORMAT_USAGE && size == 5 && text == "......");
    CHECK(gformat_id(h.nodes, node, text.data(), 6, &size) == GFORMAT_OK && size == 5 && text == "apple.");
}

TEST(integer_ids_parts_bytes_and_options_reach_the_reader) {
    const Content bytes = sample("valid/codec-zstd.gf");
    const gformat_options tight{.memory_limit = 10, .cache_size = 0};
    gformat_graph* graph = nullptr;
    CHECK(gformat_open_bytes(bytes.data(), bytes.size(), &tight, &graph) == GFORMAT_OK);
    CHECK(gformat_validate(Handle(graph, gformat_close).get()) == GFORMAT_LIMIT);

    const std::string first = sample_path("valid/part-first.gf");
    const std::string second = sample_path("valid/part-second.gf");
    const std::array paths{first.c_str(), second.c_str()};
    CHECK(gformat_open_parts(paths.data(), 2, nullptr, &graph) == GFORMAT_OK);
    const Handle joined(graph, gformat_close);
    const gformat_nodes* nodes = nullptr;
    std::uint64_t node = 0;
    CHECK(gformat_get_nodes(graph, "node", &nodes) == GFORMAT_OK);
    CHECK(gformat_find(nodes, "cherry", 6, &node) == GFORMAT_OK && node == 4);

    const Handle integers = open_in_c("ids-int64");
    CHECK(gformat_get_nodes(integers.get(), "rising", &nodes) == GFORMAT_OK);
    CHECK(gformat_find_int64(nodes, INT64_MIN, &node) == GFORMAT_OK && node == 0);
}

TEST(a_flipped_bit_is_an_error_until_verifying_is_turned_off) {
    Content bytes = sample("valid/ragged-text.gf");
    bytes[gformat::detail::as_text(bytes).find("Gr\xC3\xBC")] ^= std::byte{1};
    gformat_graph* graph = nullptr;
    CHECK(gformat_open_bytes(bytes.data(), bytes.size(), nullptr, &graph) == GFORMAT_OK);
    const Handle owner(graph, gformat_close);
    const gformat_nodes* nodes = nullptr;
    const gformat_column* column = nullptr;
    CHECK(gformat_get_nodes(graph, nullptr, &nodes) == GFORMAT_OK);
    CHECK(gformat_get_node_column(nodes, "text", &column) == GFORMAT_OK);
    std::array<char, 8> text{};
    std::size_t size = 0;
    CHECK(gformat_node_value(column, 0, GFORMAT_UINT8, text.data(), text.size(), &size) == GFORMAT_INVALID);
    CHECK(std::string(gformat_error_message()).starts_with("[C3]"));
    CHECK(gformat_set_verify(graph, 0) == GFORMAT_OK);
    CHECK(gformat_node_value(column, 0, GFORMAT_UINT8, text.data(), text.size(), &size) == GFORMAT_OK &&
          text[0] == 'F');
}

TEST(each_thread_has_its_own_message) {
    gformat_graph* graph = nullptr;
    CHECK(gformat_open("no such\nfile", &graph) == GFORMAT_IO);
    std::string other;
    std::thread([&] {
        gformat_validate(nullptr);
        other = gformat_error_message();
    }).join();
    CHECK(other == "the argument `graph` is null");
    CHECK(std::string(gformat_error_message()).starts_with(R"(cannot read "no such\x0afile": No such file)"));
}
