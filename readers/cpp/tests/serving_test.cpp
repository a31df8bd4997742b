// Lookups, rows and gathers. c_conformance_test.py checks their values for every file of the suite.
#include <algorithm>
#include <array>
#include <cstdint>
#include <future>
#include <limits>
#include <string>
#include <vector>

#include <gformat/reader.hpp>

#include "../fuzz/repair.hpp"
#include "harness.hpp"
#include "samples.hpp"

using namespace gformat;
using namespace gformat::test;

TEST(an_id_leads_to_a_row_and_to_features) {
    const File file = open_valid("both-layouts");
    const NodeType& type = file.graph().node_type("node");
    const Relation& relation = file.graph().relation("node", "edge", "node");
    CHECK(file.find(type, "apple") == 1U);
    CHECK(!file.find(type, "appl"));
    const Row row = file.row(relation.in_edges(), 1);
    CHECK(row.neighbors() == Numbers{0, 0, 3});
    CHECK(row.edge_ids() == Numbers{0, 5, 1});
    CHECK(row.weights<float>() == std::vector<float>{0.5, 3, 1});
    CHECK(row.data<std::int64_t>("time") == std::vector<std::int64_t>{30, 10, 10});
    CHECK(row.slice(1, 2).slice(1, 1).neighbors() == Numbers{3});
    CHECK(file.row(relation.out_edges(), 0).neighbors() == Numbers{1, 1, 4});
    CHECK(file.gather<float>(type.column("x"), Numbers{3, 1}) == std::vector<float>{3, -0.75, 1, -0.25});
    CHECK(file.gather<float>(type.column("x"), 4) == std::vector<float>{4, -1});
    CHECK(file.id(type, 3) == "date");
}

TEST(an_integer_is_found_by_its_value_whatever_its_type) {
    const File plain = open_valid("example");
    CHECK(plain.find(first_type(plain), 2) == 2U);
    CHECK(!plain.find(first_type(plain), 3));
    CHECK(!plain.find(first_type(plain), -1));
    const File unsigned_ids = open_valid("ids-uint64");
    CHECK(unsigned_ids.find(first_type(unsigned_ids), std::numeric_limits<std::uint64_t>::max()) == 4U);
    CHECK(!unsigned_ids.find(first_type(unsigned_ids), -1));
}

TEST(what_the_graph_lacks_is_not_found) {
    const File file = open_valid("example");
    const Relation& relation = file.graph().relations[0];
    const Row row = file.row(relation.in_edges(), 2);
    CHECK(ERROR_OF(file.graph().node_type("paper")).kind() == Kind::NotFound);
    CHECK(ERROR_OF(file.graph().relation("node", "edge", "paper")).kind() == Kind::NotFound);
    CHECK(ERROR_OF(first_type(file).column("x")).kind() == Kind::NotFound);
    CHECK(ERROR_OF(relation.out_edges()).kind() == Kind::NotFound);
    CHECK(ERROR_OF(row.weights<float>()).kind() == Kind::NotFound);
    CHECK(ERROR_OF(row.edge_ids()).kind() == Kind::NotFound);
    CHECK(ERROR_OF(row.data<float>("time")).kind() == Kind::NotFound);
}

TEST(wrong_serving_calls_are_usage_errors) {
    const File file = open_valid("both-layouts");
    const File other = open_valid("both-layouts");
    const Relation& relation = file.graph().relations[0];
    const Column& x = first_type(file).column("x");
    const Row row = file.row(relation.in_edges(), 1);
    std::array<std::uint64_t, 2> two_numbers{};
    std::array<float, 2> two_floats{};
    CHECK(ERROR_OF(file.gather<double>(x, 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.gather<float>(x, 5)).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.gather<float>(x, Numbers{0, 1}, two_floats)).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.gather<float>(*relation.in_edges().weights, 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.gather<std::int64_t>(*first_type(file).ids->order, 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(row.neighbors(two_numbers)).kind() == Kind::Usage);
    CHECK(ERROR_OF(row.slice(2, std::numeric_limits<std::uint64_t>::max())).kind() == Kind::Usage);
    CHECK(ERROR_OF(row.data<float>(x)).kind() == Kind::Usage);
    CHECK(ERROR_OF(row.data<float>(*relation.out_edges().weights)).kind() == Kind::Usage);
    CHECK(ERROR_OF(other.row(relation.in_edges(), 1)).kind() == Kind::Usage);
    CHECK(ERROR_OF(other.gather<float>(x, 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(other.find(first_type(file), "apple")).kind() == Kind::Usage);
}

TEST(the_memory_limit_binds_rows_and_gathers) {
    const File file = open_valid("both-layouts", {.memory_limit = 16});
    const Row row = file.row(first_layout(file), 1);
    CHECK(row.slice(0, 2).neighbors().size() == 2);
    CHECK(ERROR_OF(row.neighbors()).kind() == Kind::Limit);
    CHECK(ERROR_OF(row.data<std::int64_t>("time")).kind() == Kind::Limit);
    CHECK(ERROR_OF(file.gather<float>(first_type(file).column("x"), Numbers{0, 1, 2})).kind() == Kind::Limit);
}

TEST(rows_are_checked_without_validation) {
    for (const char* name : {"I1-spike", "I1-negative", "I1-past", "I2-count", "I2-negative", "I2-compressed"}) {
        const auto file = File::open(sample_path("invalid/" + std::string(name) + ".gf"));
        const Layout& layout = first_layout(file);
        const Error error = error_of([&] {
            for (std::uint64_t node = 0; node < first_type(file).num_nodes; ++node) {
                (void)file.row(layout, node).neighbors();
            }
        });
        CHECK(error.rule() == rule_of(name));
    }
}

/// Changes a stored byte of the block that holds the first row of "x".
static void spoil_first_features(Content& bytes, const File& file) {
    const auto slot = detail::load<detail::Slot>(bytes, detail::slot_a_offset);
    const detail::Names names = detail::read_names(detail::read_header(bytes, slot));
    const schema::Name& name = names.all[first_type(file).column("x").places.arrays[0]];
    bytes[names.segment(name)->offset()] ^= std::byte{1};
}

TEST(a_block_is_verified_when_it_is_decoded_and_is_decoded_once) {
    Content bytes = sample("valid/codec-delta.gf");
    const auto cached = File::from_bytes(bytes);
    const auto uncached = File::from_bytes(bytes, {.cache_size = 0});
    const auto features = [](const File& file, std::uint64_t node) {
        return file.gather<std::int64_t>(first_type(file).column("x"), node);
    };
    const auto before = features(cached, 0);
    CHECK(features(uncached, 0) == before);
    spoil_first_features(bytes, cached);
    CHECK(features(cached, 0) == before);
    CHECK(ERROR_OF(features(uncached, 0)).rule() == "C3");
    CHECK(features(uncached, 4) == features(cached, 4)); // which lies in the next block
}

/// Looks up all that both-layouts.gf has for each node.
static void look_up_all(const File& file) {
    const NodeType& type = first_type(file);
    for (std::uint64_t node = 0; node < type.num_nodes; ++node) {
        (void)file.find(type, file.id(type, node));
        for (const Column& column : type.data) {
            (void)file.gather<std::byte>(column, node);
        }
        for (const auto& [relation, layout] : detail::layouts_of(file.graph())) {
            const Row row = file.row(layout, node);
            (void)row.neighbors();
            (void)row.edge_ids();
            (void)row.weights<float>();
            for (const Column& column : layout.data) {
                (void)row.data<std::byte>(column);
            }
        }
    }
}

TEST(a_flipped_bit_in_any_raw_column_fails_the_lookups) {
    Content bytes = sample("valid/both-layouts.gf");
    const auto whole = File::from_bytes(bytes);
    look_up_all(whole);
    for (const detail::ColumnOf& where : detail::columns_of(whole.graph())) {
        for (const std::size_t p : where.column.places.listed()) {
            std::byte& flipped = bytes[fuzz::offset_of(bytes, whole.array(where.column, p).view<std::byte>().back())];
            flipped ^= std::byte{1};
            // Without a cache there is no index of ids, which would spare the searches through `order`.
            const auto file = File::from_bytes(bytes, {.cache_size = 0});
            CHECK(ERROR_OF(look_up_all(file)).rule() == "C3");
            CHECK(ERROR_OF(look_up_all(file)).rule() == "C3");
            flipped ^= std::byte{1};
        }
    }
}

TEST(a_raw_block_is_verified_once_unless_that_is_turned_off) {
    Content bytes = sample("valid/codec-raw.gf");
    const auto features = [](const File& file, std::uint64_t node) {
        return file.gather<std::int64_t>(first_type(file).column("x"), node);
    };
    const auto used = File::from_bytes(bytes);
    const auto before = features(used, 0);
    spoil_first_features(bytes, used);
    const auto fresh = File::from_bytes(bytes);
    CHECK(ERROR_OF(features(fresh, 0)).rule() == "C3");
    CHECK(features(fresh, 4) == features(used, 4)); // which lies in the next block
    CHECK(features(used, 0) != before);
    CHECK(features(File::from_bytes(bytes, {.verify = false}), 0) == features(used, 0));
}

TEST(ids_are_found_alike_while_their_index_grows) {
    for (const char* name : {"codec-raw", "codec-delta", "ids-text", "ids-decimal", "ids-uint64", "retired-text"}) {
        const File indexed = open_valid(name);
        const File searched = open_valid(name, {.cache_size = 0});
        for (int round = 0; round < 2; ++round) {
            for (std::uint64_t node = 0; node < first_type(indexed).num_nodes; ++node) {
                const bool is_retired = indexed.is_retired(first_type(indexed), node);
                const std::string id = is_retired ? "0" : indexed.id(first_type(indexed), node);
                for (const std::string& wanted : {id, id + "7"}) {
                    CHECK(indexed.find(first_type(indexed), wanted) == searched.find(first_type(searched), wanted));
                }
            }
        }
    }
}

/// All that a server might ask about each node, as one list.
static Numbers serve_all(const File& file) {
    const NodeType& type = first_type(file);
    Numbers answers;
    for (std::uint64_t node = 0; node < type.num_nodes; ++node) {
        answers.push_back(file.find(type, file.id(type, node)).value());
        const Numbers neighbors = file.row(first_layout(file), node).neighbors();
        answers.insert(answers.end(), neighbors.begin(), neighbors.end());
        for (const std::int64_t value : file.gather<std::int64_t>(type.column("x"), neighbors)) {
            answers.push_back(static_cast<std::uint64_t>(value));
        }
    }
    return answers;
}

TEST(threads_share_a_file_whose_cache_is_too_small) {
    const Numbers expected = serve_all(open_valid("codec-raw"));
    const File file = open_valid("codec-delta", {.cache_size = 8192});
    std::vector<std::future<Numbers>> threads;
    for (int i = 0; i < 4; ++i) {
        threads.push_back(std::async(std::launch::async, [&] { return serve_all(file); }));
    }
    for (auto& thread : threads) {
        CHECK(thread.get() == expected);
    }
}
