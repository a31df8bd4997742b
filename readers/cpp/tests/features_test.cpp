// Sparse rows, quantized data and retired nodes, in the calls that the C interface lacks.
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <gformat/reader.hpp>

#include "harness.hpp"
#include "samples.hpp"

using namespace gformat;
using namespace gformat::test;

using Ints = std::vector<std::int32_t>;

TEST(a_sparse_indptr_reads_as_a_dense_one) {
    const File file = open_valid("sparse-csc");
    const Layout& layout = first_layout(file);
    const Array indptr = file.array(layout.indptr, 3);
    CHECK(indptr.shape() == Numbers{6});
    CHECK(indptr.read<std::int32_t>() == Ints{0, 0, 2, 2, 2, 4});
    CHECK(indptr.read<std::int32_t>(3, 3) == Ints{2, 2, 4});
    CHECK(indptr.compressed());
    CHECK(ERROR_OF(indptr.view<std::int32_t>()).kind() == Kind::Usage);
    CHECK(file.stored_array(layout.indptr, 3).read<std::int32_t>() == Ints{0, 2, 4});
    CHECK(file.array(*layout.rows, 3).read<std::int32_t>() == Ints{1, 4});
}

TEST(a_partition_that_is_not_listed_has_its_nodes_and_no_edges) {
    const File file = open_valid("sparse-csc");
    const Layout& layout = first_layout(file);
    Numbers num_nodes;
    Numbers num_edges;
    for (const Partition& partition : layout.partitions) {
        num_nodes.push_back(partition.num_nodes());
        num_edges.push_back(partition.num_edges());
    }
    CHECK(num_nodes == Numbers{4, 0, 3, 5});
    CHECK(num_edges == Numbers{3, 0, 0, 4});
    CHECK(file.array(layout.indices, 2).size() == 0);
    CHECK(file.row(layout, 5).neighbors().empty());
}

TEST(the_partitions_are_a_span_only_where_all_are_listed) {
    using Span = std::span<const Partition>;
    const File dense = open_valid("both-layouts");
    const Span all = first_layout(dense).partitions;
    CHECK(all.size() == 2);
    const File sparse = open_valid("sparse-csc");
    CHECK(ERROR_OF(first_layout(sparse).partitions.operator Span()).kind() == Kind::Usage);
}

TEST(a_vast_sparse_partition_gives_rows_but_no_dense_indptr) {
    const File file = open_valid("sparse-vast");
    const Array indptr = file.array(first_layout(file).indptr, 0);
    constexpr std::uint64_t last_node = (1ULL << 62U) - 1;
    CHECK(file.row(first_layout(file), last_node).neighbors() == Numbers{last_node - 1});
    CHECK(ERROR_OF(indptr.read<std::int64_t>()).kind() == Kind::Limit);
    CHECK(ERROR_OF(indptr.read<std::byte>()).kind() == Kind::Limit);
}

TEST(quantized_data_reads_as_floats_and_is_stored_as_codes) {
    const File file = open_valid("quantized-4");
    const Column& x = first_type(file).column("x");
    const Array values = file.array(x, 1);
    CHECK(values.dtype() == DType::Float32);
    CHECK(values.shape() == Numbers{3, 3});
    CHECK(values.read<float>(1, 4) == std::vector<float>{1.75F, 37, 0.6F, 1.5F});
    CHECK(file.gather<float>(x, 4) == std::vector<float>{0.8F, 1.25F, 19});
    CHECK(ERROR_OF(values.view<float>()).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.gather<std::uint8_t>(x, 4)).kind() == Kind::Usage);
    CHECK(file.stored_array(x, 1).read<std::uint8_t>(4, 2) == std::vector<std::uint8_t>{0xB8, 0x03});
}

TEST(the_memory_limit_counts_the_floats_and_not_the_codes) {
    const File file = open_valid("quantized-4", {.memory_limit = 16});
    const Column& x = first_type(file).column("x");
    CHECK(file.gather<float>(x, 4).size() == 3);
    CHECK(ERROR_OF(file.gather<float>(x, Numbers{3, 4})).kind() == Kind::Limit);
    CHECK(ERROR_OF(file.array(x, 1).read<float>()).kind() == Kind::Limit);
}

TEST(a_retired_node_has_no_id_and_no_edges) {
    for (const char* name : {"retired-numbers", "retired-integer", "retired-text", "retired-decimal"}) {
        const File file = open_valid(name);
        const NodeType& type = first_type(file);
        CHECK(type.num_retired == 3);
        CHECK(file.retired(type).value().read<std::int64_t>() == std::vector<std::int64_t>{1, 4, 5});
        CHECK(file.is_retired(type, 4));
        CHECK(!file.is_retired(type, 3));
        CHECK(ERROR_OF(file.is_retired(type, 7)).kind() == Kind::Usage);
        CHECK(ERROR_OF(file.id(type, 4)).kind() == Kind::NotFound);
        CHECK(file.row(first_layout(file), 4).size() == 0);
    }
    const File without = open_valid("example");
    CHECK(!without.retired(first_type(without)));
}

TEST(a_part_tells_a_live_id_from_the_filler_that_it_equals) {
    const File part = open_valid("retired-part");
    const NodeType& type = first_type(part);
    CHECK(part.find(type, "0") == 2U);
    CHECK(part.is_retired(type, 5)); // which lies in an absent partition
}
