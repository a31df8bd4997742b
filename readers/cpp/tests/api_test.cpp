// The library's calls, on valid files.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <sstream>
#include <utility>
#include <vector>

#include <sys/mman.h>
#include <sys/stat.h>

#include <gformat/reader.hpp>

#include "../dump/json.hpp"
#include "builder.hpp"
#include "harness.hpp"
#include "samples.hpp"

using namespace gformat;
using namespace gformat::test;
using Edges = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

static Edges edges_of(const File& file, const Layout& layout, std::size_t partition) {
    Edges edges;
    file.for_each_edge(layout, partition, [&](std::uint64_t src, std::uint64_t dst) { edges.emplace_back(src, dst); });
    return edges;
}

static std::size_t find_copy(const Content& bytes, std::span<const std::int32_t> items) {
    return detail::as_text(bytes).find(detail::as_text(std::as_bytes(items)));
}

TEST(a_view_points_into_the_given_bytes) {
    const Content bytes = sample("valid/example.gf");
    const auto file = File::from_bytes(bytes);
    const auto indptr = file.array(first_layout(file).indptr, 0).view<std::int32_t>();
    CHECK(std::ranges::equal(indptr, std::vector{0, 0, 1, 3}));
    CHECK(&bytes.at(find_copy(bytes, indptr)) == std::as_bytes(indptr).data());
}

TEST(a_view_is_the_file_itself) {
    const Content bytes = sample("valid/example.gf");
    const ScratchFile scratch(bytes);
    const auto file = File::open(scratch.path());
    const auto indptr = file.array(first_layout(file).indptr, 0).view<std::int32_t>();
    scratch.write(find_copy(bytes, indptr), Content{std::byte{42}});
    CHECK(indptr[0] == 42);
}

TEST(a_view_survives_a_move_of_its_file_and_the_loss_of_its_path) {
    std::optional<File> first = File::open(ScratchFile(sample("valid/example.gf")).path());
    const Array indices = first->array(first_layout(*first).indices, 0);
    const File second = std::move(*first);
    first.reset();
    CHECK(std::ranges::equal(indices.view<std::int32_t>(), std::vector{0, 0, 1}));
    CHECK(edges_of(second, first_layout(second), 0) == Edges{{0, 1}, {0, 2}, {1, 2}});
}

TEST(opening_touches_no_data) {
    const Content bytes = build({.blob_mebibytes = 8192});
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    const std::size_t first = (detail::preamble_size / page + 1) * page;
    const std::size_t end = detail::load<detail::Slot>(bytes, detail::slot_a_offset).header_offset / page * page;
    CHECK(end > first);
    auto* map = static_cast<std::byte*>(
        ::mmap(nullptr, bytes.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::ranges::copy(bytes, map);
    CHECK(::mprotect(map + first, end - first, PROT_NONE) == 0);
    const auto file = File::from_bytes({map, bytes.size()});
    CHECK(file.blob("zeros").size() == 8ULL << 30U);
    ::munmap(map, bytes.size());
}

TEST(a_header_may_lie_above_4_gib) {
    Content bytes = sample("valid/example.gf");
    auto slot = detail::load<detail::Slot>(bytes, detail::slot_a_offset);
    const auto header = std::span(bytes).subspan(slot.header_offset, slot.header_size);
    slot.generation = 2;
    slot.header_offset += 1ULL << 32U;
    slot.committed = slot.header_offset + slot.header_size;
    slot.own_checksum = detail::slot_checksum(slot);
    fuzz::put(bytes, detail::slot_b_offset, slot);
    const ScratchFile sparse(bytes);
    sparse.write(slot.header_offset, header);
    sparse.write(slot.header_offset - (1ULL << 32U), Content(header.size()));
    const auto file = File::open(sparse.path());
    CHECK(file.generation() == 2);
    CHECK(edges_of(file, first_layout(file), 0) == Edges{{0, 1}, {0, 2}, {1, 2}});
}

/// Which of the 13 columns of dtypes.gf, one for each dtype in the enum's order, can be viewed as T.
template <class T> static std::vector<int> viewable_as() {
    const File file = open_valid("dtypes");
    std::vector<int> found;
    for (const Column& column : file.graph().node_types[0].data) {
        try {
            CHECK(file.array(column, 0).view<T>().size() == 7);
            found.push_back(static_cast<int>(column.dtype));
        } catch (const Error& error) {
            CHECK(error.kind() == Kind::Usage);
        }
    }
    return found;
}

TEST(only_the_dtypes_own_type_gives_a_view) {
    const std::vector<std::vector<int>> found{
        viewable_as<std::int8_t>(),   viewable_as<std::uint8_t>(),  viewable_as<std::int16_t>(),
        viewable_as<std::uint16_t>(), viewable_as<std::int32_t>(),  viewable_as<std::uint32_t>(),
        viewable_as<std::int64_t>(),  viewable_as<std::uint64_t>(), viewable_as<Float16>(),
        viewable_as<BFloat16>(),      viewable_as<float>(),         viewable_as<double>(),
        viewable_as<bool>()};
    CHECK(found == decltype(found){{1}, {0, 2}, {3}, {4}, {5}, {6}, {7}, {8}, {9}, {10}, {11}, {12}, {}});
}

TEST(every_range_of_every_codec_equals_the_raw_items) {
    const File raw = open_valid("codec-raw");
    const auto expected = raw.array(raw.graph().node_types[0].data[0], 1).view<std::int64_t>();
    for (const char* name : {"codec-raw", "codec-zstd", "codec-shuffle", "codec-delta"}) {
        const File file = open_valid(name);
        const Array array = file.array(file.graph().node_types[0].data[0], 1);
        CHECK(array.shape() == std::vector<std::uint64_t>{15, 2});
        for (std::size_t first = 0; first <= 30; ++first) {
            for (std::size_t count = 0; first + count <= 30; ++count) {
                CHECK(std::ranges::equal(array.read<std::int64_t>(first, count), expected.subspan(first, count)));
            }
        }
    }
}

TEST(wrong_calls_are_usage_errors) {
    const File file = open_valid("codec-zstd");
    const Layout& layout = first_layout(file);
    const Array array = file.array(layout.indices, 0);
    CHECK(array.compressed());
    CHECK(ERROR_OF(array.view<std::int32_t>()).kind() == Kind::Usage);
    CHECK(ERROR_OF(array.read<float>()).kind() == Kind::Usage);
    CHECK(ERROR_OF(array.read<std::int32_t>(array.size(), 1)).kind() == Kind::Usage);
    CHECK(ERROR_OF(array.read<std::int32_t>(2, std::numeric_limits<std::uint64_t>::max())).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.array(layout.indices, 2)).kind() == Kind::Usage);
    CHECK(ERROR_OF(edges_of(file, layout, 2)).kind() == Kind::Usage);
    const Content bytes = sample("valid/example.gf");
    CHECK(ERROR_OF(File::from_bytes(std::span(bytes).subspan(4))).kind() == Kind::Usage);
}

TEST(a_column_of_another_file_is_refused) {
    const Content bytes = sample("valid/example.gf");
    const File one = File::from_bytes(bytes);
    const File other = open_valid("labels");
    const Column& foreign = other.graph().node_types[0].data[0];
    CHECK(ERROR_OF(other.array(first_layout(one).indices, 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(edges_of(other, first_layout(one), 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(one.labels(foreign)).kind() == Kind::Usage);
}

TEST(both_layouts_give_sources_first) {
    const File file = open_valid("unknown-dtype");
    const auto sorted = [&](const Layout& layout) {
        Edges edges = edges_of(file, layout, 0);
        std::ranges::copy(edges_of(file, layout, 1), std::back_inserter(edges));
        std::sort(edges.begin(), edges.end());
        return edges;
    };
    const Edges expected{{0, 1}, {0, 1}, {0, 4}, {1, 4}, {2, 2}, {3, 1}, {4, 0}};
    CHECK(sorted(file.graph().relations[0].csc.value()) == expected);
    CHECK(sorted(file.graph().relations[0].csr.value()) == expected);
}

TEST(no_rows_are_an_empty_array_and_absent_rows_an_error) {
    const File whole = open_valid("empty-partitions");
    const Array empty = whole.array(first_layout(whole).indptr, 0);
    CHECK(empty.shape() == std::vector<std::uint64_t>{0} && empty.view<std::int32_t>().empty());
    CHECK(edges_of(whole, first_layout(whole), 0).empty());

    const File part = open_valid("part-first");
    const Layout& layout = first_layout(part);
    CHECK(part.stores(layout.indices, 0) && !part.stores(layout.indices, 1));
    CHECK(ERROR_OF(part.array(layout.indices, 1)).kind() == Kind::NotStored);
    CHECK(ERROR_OF(edges_of(part, layout, 1)).kind() == Kind::NotStored);
    CHECK(ERROR_OF(part.blob("missing")).kind() == Kind::NotStored);
}

TEST(a_blob_is_found_by_its_whole_name) {
    const Content bytes = build({.blob_mebibytes = 1});
    const auto file = File::from_bytes(bytes);
    CHECK(file.blobs() == std::vector<std::string_view>{"zeros"});
    CHECK(file.blob("zeros").key() == "blobs/zeros");
    CHECK(ERROR_OF(file.blob("zero")).kind() == Kind::NotStored);
    CHECK(ERROR_OF(file.blob("zeros2")).kind() == Kind::NotStored);
}

TEST(a_blob_that_the_file_stores_is_not_absent) {
    Content bytes = sample("valid/part-second.gf");
    const auto slot = detail::load<detail::Slot>(bytes, detail::slot_a_offset);
    const auto names = detail::read_names(detail::read_header(bytes, slot));
    const schema::Name& name = names.all[1];
    const std::string_view key = "blobs/note"; // the end of the key "absent-blobs/note"
    fuzz::put(bytes, fuzz::offset_of(bytes, name),
              schema::Name(static_cast<std::uint32_t>(names.keys.find(key)), name.dim_offset(), name.segment(),
                           static_cast<std::uint16_t>(key.size()), name.dtype(), name.num_dims()));
    fuzz::repair(bytes);
    const auto file = File::from_bytes(bytes);
    CHECK(file.blobs() == std::vector<std::string_view>{"note"} && file.absent_blobs().empty());
}

template <class F> constexpr bool gives_graph = requires { std::declval<F>().graph(); };
template <class F> constexpr bool gives_blob = requires { std::declval<F>().blob(""); };
static_assert(gives_graph<File&> && gives_blob<File&> && !gives_graph<File> && !gives_blob<File>);

TEST(an_unknown_codec_or_dtype_fails_when_it_is_used) {
    for (const char* name : {"unknown-codec", "unknown-dtype"}) {
        const File file = open_valid(name);
        const Array weights = file.array(first_layout(file).weights.value(), 0);
        CHECK(!weights.supported() && weights.size() == 4);
        CHECK(ERROR_OF(weights.view<std::byte>()).kind() == Kind::Unsupported);
        CHECK(ERROR_OF(weights.read<std::byte>()).kind() == Kind::Unsupported);
    }
    const File file = open_valid("unknown-codec");
    CHECK(ERROR_OF(edges_of(file, file.graph().relations[0].csr.value(), 1)).kind() == Kind::Unsupported);
}

TEST(a_small_file_cannot_claim_much_memory) {
    const Content bytes = build({.blob_mebibytes = 8192});
    CHECK(bytes.size() < 1U << 20U);
    const auto file = File::from_bytes(bytes);
    const Array zeros = file.blob("zeros");
    CHECK(ERROR_OF(zeros.read<std::uint8_t>()).kind() == Kind::Limit);
    CHECK(zeros.read<std::uint8_t>(zeros.size() - 3, 3) == std::vector<std::uint8_t>(3));
}

TEST(the_memory_limit_binds_reads_edges_and_validation) {
    const File file = open_valid("codec-zstd", {.memory_limit = 100});
    const Array indices = file.array(first_layout(file).indices, 0);
    CHECK(indices.read<std::int32_t>(0, 25).size() == 25);
    CHECK(ERROR_OF(indices.read<std::int32_t>(0, 26)).kind() == Kind::Limit);
    CHECK(ERROR_OF(edges_of(file, first_layout(file), 0)).kind() == Kind::Limit);
    CHECK(ERROR_OF(file.validate()).kind() == Kind::Limit);
    CHECK(ERROR_OF(open_valid("both-layouts", {.memory_limit = 100}).validate()).kind() == Kind::Limit);
}

TEST(only_a_regular_file_opens) {
    CHECK(ERROR_OF(File::open(sample_path("missing.gf"))).kind() == Kind::Io);
    CHECK(ERROR_OF(File::open(sample_path("valid"))).kind() == Kind::Io);
    const ScratchFile pipe({});
    CHECK(::unlink(pipe.path().c_str()) == 0 && ::mkfifo(pipe.path().c_str(), 0600) == 0);
    CHECK(ERROR_OF(File::open(pipe.path())).kind() == Kind::Io);
}

TEST(json_holds_no_control_characters) {
    Content bytes = sample("valid/example.gf");
    const std::size_t name = detail::as_text(bytes).find(std::string_view("\4\0\0\0node", 8)) + 4;
    fuzz::put(bytes, name, std::array{'\x1B', '\x7F', '\xC2', '\x9B'});
    fuzz::repair(bytes);
    const auto file = File::from_bytes(bytes);
    std::ostringstream out;
    dump::JsonPrinter(file, out).print();
    CHECK(out.str().find(R"("name":"\u001b\u007f\u009b")") != std::string::npos);
}
