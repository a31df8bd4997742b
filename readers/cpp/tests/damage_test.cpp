// The library's calls, on damaged files.
#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include <sys/resource.h>

#include <gformat/reader.hpp>

#include "../fuzz/exercise.hpp"
#include "../fuzz/repair.hpp"
#include "builder.hpp"
#include "harness.hpp"
#include "samples.hpp"

using namespace gformat;
using namespace gformat::test;

TEST(every_call_keeps_its_promises_on_the_whole_suite) {
    for (const auto& path : samples_in("valid")) {
        CHECK(fuzz::exercise(content_of(path)).empty());
    }
    for (const auto& path : samples_in("invalid")) {
        CHECK(fuzz::exercise(content_of(path)) == rule_of(path));
    }
}

TEST(a_lookup_refuses_a_bad_order_that_validation_had_to_skip) {
    // Found by the fuzzer: one array of ids has an unknown codec, and `order` lists something that is no node.
    const Content bytes = sample("../readers/cpp/fuzz/findings/unknown-codec-hides-bad-order.gf");
    const auto file = File::from_bytes(bytes);
    file.validate();
    CHECK(ERROR_OF(file.find(first_type(file), 0)).rule() == "I9");
    CHECK(fuzz::exercise(bytes).empty());
}

TEST(each_level_is_checked_by_its_own_call) {
    for (const auto& path : samples_in("invalid")) {
        const std::string rule = rule_of(path);
        if (rule[0] != 'C' && rule[0] != 'I') {
            CHECK(ERROR_OF(File::open(path)).rule() == rule);
            continue;
        }
        const auto file = File::open(path);
        if (rule[0] == 'C') {
            CHECK(ERROR_OF(file.verify_checksums()).rule() == rule);
        } else {
            file.verify_checksums();
            CHECK(ERROR_OF(file.validate()).rule() == rule);
        }
    }
}

TEST(a_read_verifies_the_blocks_that_it_uses) {
    Content bytes = sample("valid/codec-raw.gf");
    const auto file = File::from_bytes(bytes);
    const Array indices = file.array(first_layout(file).indices, 0);
    const auto before = indices.read<std::int32_t>(0, 16);
    bytes[fuzz::offset_of(bytes, indices.view<std::byte>()[64])] ^= std::byte{1};
    CHECK(indices.read<std::int32_t>(0, 16) == before);
    CHECK(ERROR_OF(indices.read<std::int32_t>(0, 17)).rule() == "C3");
    CHECK(ERROR_OF(indices.verify()).rule() == "C3");
    CHECK(ERROR_OF(file.for_each_edge(first_layout(file), 0, [](auto, auto) { CHECK(false); })).rule() == "C3");
}

TEST(a_read_verifies_the_block_table) {
    Content bytes = build({.blob_mebibytes = 2});
    const auto header = detail::load<detail::Slot>(bytes, detail::slot_a_offset).header_offset;
    bytes[header - 1] ^= std::byte{1}; // in the checksum of the last block
    const auto file = File::from_bytes(bytes);
    CHECK(ERROR_OF(file.blob("zeros").read<std::uint8_t>(0, 1)).rule() == "C1");
}

TEST(edges_are_checked_without_validation) {
    for (const char* name : {"I1-spike", "I1-negative", "I1-past", "I2-count", "I2-negative", "I2-compressed"}) {
        const auto file = File::open(sample_path("invalid/" + std::string(name) + ".gf"));
        const Error error = error_of([&] {
            for (std::size_t p = 0; p < file.graph().num_partitions; ++p) {
                file.for_each_edge(first_layout(file), p, [](auto, auto) {});
            }
        });
        CHECK(error.rule() == rule_of(name));
    }
}

TEST(a_file_cut_anywhere_is_refused) {
    const Content bytes = sample("valid/example.gf");
    for (std::size_t size = 0; size < bytes.size(); ++size) {
        const Content cut(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(size));
        std::string rule = "P6";
        if (size < 8) {
            rule = "P1";
        } else if (size < detail::preamble_size) {
            rule = "P2";
        }
        CHECK(fuzz::exercise(cut) == rule);
    }
}

TEST(a_flipped_bit_is_refused_or_changes_nothing) {
    const Content whole = sample("valid/codec-delta.gf");
    const auto original = File::from_bytes(whole);
    const auto columns = detail::columns_of(original.graph());
    std::size_t refused = 0;
    for (std::size_t at = detail::preamble_size; at < whole.size(); at += 7) {
        Content bytes = whole;
        bytes[at] ^= std::byte{1} << (at % 8);
        try {
            const auto file = File::from_bytes(bytes);
            const auto changed = detail::columns_of(file.graph());
            for (std::size_t i = 0; i < 2 * columns.size(); ++i) {
                CHECK(file.array(changed.at(i / 2).column, i % 2).read<std::byte>() ==
                      original.array(columns[i / 2].column, i % 2).read<std::byte>());
            }
        } catch (const Error& error) {
            CHECK(error.rule() == "H1" || error.rule() == "C1" || error.rule() == "C3");
            ++refused;
        }
    }
    CHECK(refused > 100);
}

TEST(a_header_may_reach_a_million_tables) {
    // The entries share one key, so H6 refuses the header that H3 lets pass.
    CHECK(ERROR_OF(File::from_bytes(build({.num_tables = 1'000'000}))).rule() == "H6");
    CHECK(ERROR_OF(File::from_bytes(build({.num_tables = 1'000'001}))).rule() == "H3");
}

TEST(a_relation_listed_again_and_again_takes_no_memory) {
    const auto peak_kibibytes = [] {
        rusage usage{};
        ::getrusage(RUSAGE_SELF, &usage);
        return usage.ru_maxrss;
    };
    const Content bytes = build({.num_relations = 900'000});
    const auto before = peak_kibibytes();
    CHECK(ERROR_OF(File::from_bytes(bytes)).rule() == "G4");
    CHECK(peak_kibibytes() - before < 100'000);
}

TEST(a_message_shows_text_from_the_file_escaped) {
    Content bytes = sample("valid/example.gf");
    fuzz::put(bytes, detail::as_text(bytes).find("edges/"), std::array{'\x1B', '[', 'G', '3', ']', '\x9B'});
    fuzz::repair(bytes);
    const std::string message = ERROR_OF(File::from_bytes(bytes)).what();
    CHECK(message.starts_with(R"([N2] the array "\x1b\x5bG3]\x9b)"));
}

TEST(the_fuzzers_repair_lets_changed_data_past_the_checksums) {
    Content bytes = sample("valid/example.gf");
    const auto file = File::from_bytes(bytes);
    const auto indices = file.array(first_layout(file).indices, 0).view<std::byte>();
    bytes[fuzz::offset_of(bytes, indices[0])] = std::byte{3};
    CHECK(fuzz::exercise(bytes) == "C3");
    fuzz::repair(bytes);
    CHECK(fuzz::exercise(bytes) == "I2");
}
