// Texts, bytes and lists. c_conformance_test.py checks their values for every file of the suite.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <gformat/reader.hpp>

#include "harness.hpp"
#include "samples.hpp"

using namespace gformat;
using namespace gformat::test;

TEST(a_raw_text_is_read_in_place) {
    const File file = open_valid("ragged-text");
    const Column& column = first_type(file).column("text");
    const Value first = file.value(column, 0);
    const Value missing = file.value(column, 1);
    const Value with_zero = file.value(column, 2);
    CHECK(first.text() == "Gr\xC3\xBC\xC3\x9F" + std::string("e"));
    CHECK(first.bytes().data() == file.array(column, 0).view<std::byte>().data());
    CHECK(missing.text().empty());
    CHECK(with_zero.text() == std::string_view("a\0b", 3));
}

TEST(a_decoded_value_may_be_copied_and_stays_within_the_memory_limit) {
    const File file = open_valid("ragged-compressed");
    const Column& column = first_type(file).data.at(0);
    std::optional<Value> original = file.value(column, 0);
    const Value copy = *original;
    const std::string text(original->text());
    original.reset();
    CHECK(text.size() > 1 && copy.text() == text);
    const File tight = open_valid("ragged-compressed", {.memory_limit = 1});
    CHECK(ERROR_OF(tight.value(first_type(tight).data.at(0), 0)).kind() == Kind::Limit);
}

TEST(wrong_calls_about_ragged_columns_are_usage_errors) {
    const File file = open_valid("ragged-bytes");
    const File other = open_valid("both-layouts");
    const Column& column = first_type(file).data.at(0);
    const Value value = file.value(column, 0);
    CHECK(value.items<std::uint8_t>().size() == value.bytes().size());
    CHECK(ERROR_OF(value.text()).kind() == Kind::Usage);
    CHECK(ERROR_OF(value.items<float>()).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.gather<std::uint8_t>(column, 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(file.value(column.offsets(), 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(other.value(column, 0)).kind() == Kind::Usage);
    CHECK(ERROR_OF(other.value(first_type(other).column("x"), 0)).kind() == Kind::Usage);
}

TEST(values_are_checked_without_validation) {
    for (const char* name : {"I16-fall", "I16-negative", "I16-long", "I17-bytes", "I17-cut"}) {
        const auto file = File::open(sample_path("invalid/" + std::string(name) + ".gf"));
        const Error error = error_of([&] {
            for (std::uint64_t node = 0; node < first_type(file).num_nodes; ++node) {
                (void)file.value(first_type(file).data.at(0), node);
            }
        });
        CHECK(error.rule() == rule_of(name));
    }
}
