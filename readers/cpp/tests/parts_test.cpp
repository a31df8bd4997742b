// Several files as one graph, and a part alone.
#include <cstdint>
#include <filesystem>
#include <future>
#include <string>
#include <vector>

#include <sys/resource.h>

#include <gformat/reader.hpp>

#include "../fuzz/repair.hpp"
#include "harness.hpp"
#include "samples.hpp"

using namespace gformat;
using namespace gformat::test;

static File open_together(const std::vector<std::string>& names) {
    std::vector<std::filesystem::path> paths;
    for (const std::string& name : names) {
        paths.push_back(sample_path("valid/" + name + ".gf"));
    }
    return File::open_parts(paths);
}

static void check_same_arrays(const File& joined, const File& whole) {
    joined.validate();
    const auto expected = detail::columns_of(whole.graph());
    const auto found = detail::columns_of(joined.graph());
    CHECK(found.size() == expected.size());
    for (std::size_t i = 0; i < found.size(); ++i) {
        for (std::size_t p = 0; p < whole.graph().num_partitions; ++p) {
            const auto items = joined.array(found[i].column, p).read<std::byte>();
            CHECK(items == whole.array(expected[i].column, p).read<std::byte>());
        }
    }
    CHECK(detail::all_present(joined.graph()));
}

/// The files part-*.gf are cut from the graph of both-layouts.gf.
static void check_is_whole(const File& joined) {
    check_same_arrays(joined, open_valid("both-layouts"));
    CHECK(joined.find(first_type(joined), "cherry") == 4U);
    CHECK(!joined.find(first_type(joined), "plum"));
    CHECK(joined.row(first_layout(joined), 4).neighbors() == Numbers{0, 1});
    CHECK(detail::as_text(joined.blob("note").view<std::byte>()) == "five nodes");
    CHECK(joined.absent_blobs().empty());
    CHECK(detail::as_text(joined.labels(first_type(joined).column("y"))->view<std::byte>()).starts_with("red"));
}

TEST(parts_join_in_any_order_and_may_overlap) {
    check_is_whole(open_together({"part-first", "part-second"}));
    check_is_whole(open_together({"part-second", "part-first"}));
    check_is_whole(open_together({"part-second", "part-second", "part-side", "part-first"}));
    check_is_whole(open_together({"part-without-side", "part-side"}));
    check_is_whole(open_together({"part-side", "part-without-side"}));
}

TEST(parts_join_their_sparse_rows_quantized_data_and_retired_nodes) {
    const File whole = open_valid("features-all");
    const File forward = open_together({"features-part-first", "features-part-rest"});
    const File backward = open_together({"features-part-rest", "features-part-first"});
    for (const File& joined : {forward, backward}) {
        check_same_arrays(joined, whole);
        CHECK(joined.find(first_type(joined), 0) == 2U);
        CHECK(joined.is_retired(first_type(joined), 1));
        const Row row = joined.row(first_layout(joined), 6);
        CHECK(row.neighbors() == Numbers{3});
        CHECK(row.data<std::byte>("x") == whole.row(first_layout(whole), 6).data<std::byte>("x"));
    }
}

TEST(parts_that_quantize_differently_do_not_join) {
    const Content first = sample("valid/features-part-first.gf");
    Content rest = sample("valid/features-part-rest.gf");
    const File unchanged = File::from_bytes(rest);
    for (const detail::LayoutOf& where : detail::layouts_of(unchanged.graph())) {
        const float& scale = where.layout.column("x").quantization.value().scales[0];
        fuzz::put(rest, fuzz::offset_of(rest, scale), 7.0F);
    }
    fuzz::repair(rest);
    File::from_bytes(rest).validate();
    const std::vector<std::span<const std::byte>> files{first, rest};
    CHECK(ERROR_OF(File::parts_from_bytes(files)).kind() == Kind::Io);
}

TEST(a_folder_gives_its_parts_and_side_files_and_nothing_else) {
    const ScratchFolder folder;
    folder.put("features.gf", sample("valid/part-side.gf"));
    CHECK(ERROR_OF(File::open(folder.path())).kind() == Kind::Io);
    folder.put("part-00000.gf", sample("valid/part-without-side.gf"));
    folder.put("._part-00000.gf", Content(10));
    folder.put("README.txt", Content(10));
    check_is_whole(File::open(folder.path()));
}

TEST(a_damaged_part_is_named) {
    const ScratchFolder folder;
    folder.put("part-00000.gf", sample("valid/part-first.gf"));
    folder.put("part-00001.gf", Content(10));
    const Error error = ERROR_OF(File::open(folder.path()));
    CHECK(error.rule() == "P1");
    CHECK(std::string(error.what()).ends_with("part-00001.gf\""));
}

TEST(more_parts_open_than_there_are_descriptors) {
    rlimit before{};
    CHECK(::getrlimit(RLIMIT_NOFILE, &before) == 0);
    const rlimit lowered{32, before.rlim_max};
    CHECK(::setrlimit(RLIMIT_NOFILE, &lowered) == 0);
    const File file = open_together(std::vector<std::string>(64, "part-first"));
    CHECK(::setrlimit(RLIMIT_NOFILE, &before) == 0);
    CHECK(file.row(first_layout(file), 1).size() == 3);
}

TEST(files_of_different_graphs_do_not_join) {
    CHECK(ERROR_OF(open_together({"part-first", "both-layouts"})).kind() == Kind::Io);
    CHECK(ERROR_OF(open_together({"example", "example"})).kind() == Kind::Io);
    CHECK(ERROR_OF(open_together({})).kind() == Kind::Usage);
}

TEST(parts_that_disagree_do_not_join) {
    const Content first = sample("valid/part-first.gf");
    // The name of the relation, and a label.
    for (const std::string& text : {std::string("\4\0\0\0edge", 8), std::string("green")}) {
        Content second = sample("valid/part-second.gf");
        second.at(detail::as_text(second).find(text) + text.size() - 1) = std::byte{'X'};
        fuzz::repair(second);
        File::from_bytes(second).validate();
        const std::vector<std::span<const std::byte>> files{first, second};
        CHECK(ERROR_OF(File::parts_from_bytes(files)).kind() == Kind::Io);
    }
}

TEST(a_column_of_a_part_is_foreign_to_the_joined_graph) {
    const File joined = open_together({"part-first", "part-second"});
    const File part = open_valid("part-first");
    CHECK(ERROR_OF(joined.row(first_layout(part), 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(part.row(first_layout(joined), 0)).kind() == Kind::Usage);
}

TEST(a_part_finds_its_own_ids_and_does_not_deny_the_others) {
    const File part = open_valid("part-second");
    const NodeType& type = first_type(part);
    // The first search sorts the ids, and two threads may begin it at once.
    auto other_thread = std::async(std::launch::async, [&] { return part.find(type, "date"); });
    CHECK(part.find(type, "cherry") == 4U);
    CHECK(other_thread.get() == 3U);
    CHECK(ERROR_OF(part.find(type, "apple")).kind() == Kind::NotStored);
    CHECK(ERROR_OF(part.find(type, "plum")).kind() == Kind::NotStored);
}

TEST(rising_ids_show_which_are_missing_around_an_absent_partition) {
    const File part = open_valid("part-gap");
    const NodeType& type = first_type(part);
    const auto id_of = [&](std::uint64_t node) { return std::stoll(part.id(type, node)); };
    CHECK(!part.find(type, id_of(0) - 1));
    CHECK(!part.find(type, id_of(4) + 1));
    CHECK(ERROR_OF(part.find(type, id_of(1) + 1)).kind() == Kind::NotStored);
    CHECK(ERROR_OF(part.find(type, id_of(3) - 1)).kind() == Kind::NotStored);
}
