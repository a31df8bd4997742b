// Prints the content of a file as the JSON that conformance/README.md lays down.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gformat/reader.hpp>

#include "json_writer.hpp"

namespace gformat::dump {

class JsonPrinter {
public:
    JsonPrinter(const File& file, std::ostream& out) : file_(file), out_(out), json_(out) {}

    void print() {
        const Graph& graph = file_.graph();
        json_.open('{');
        field("generation", file_.generation());
        field("graph_id", graph.graph_id);
        field("metadata", graph.metadata);
        list("present", std::vector<Small>(graph.present.begin(), graph.present.end()));
        list("node_types", graph.node_types);
        list("relations", graph.relations);
        json_.key("blobs");
        json_.open('{');
        for (const std::string_view name : file_.blobs()) {
            field(name, file_.blob(name));
        }
        json_.close('}');
        list("absent_blobs", file_.absent_blobs());
        if (graph.collection) {
            field("collection", graph.collection);
        }
        if (graph.build) {
            field("build", graph.build);
        }
        json_.close('}');
        out_ << '\n';
    }

private:
    static constexpr std::uint64_t items_per_read = 1U << 20U;

    /// Printed bare, whereas a 64-bit number is printed as a string.
    struct Small {
        template <class Number> explicit Small(Number number) : value(static_cast<std::uint32_t>(number)) {}
        std::uint32_t value;
    };

    template <class Value> void field(std::string_view key, const Value& value) {
        json_.key(key);
        put(value);
    }

    template <class Items> void list(std::string_view key, const Items& items) {
        json_.key(key);
        json_.open('[');
        for (const auto& item : items) {
            put(item);
        }
        json_.close(']');
    }

    template <class Value> void put(const std::optional<Value>& value) {
        if (value) {
            put(*value);
        } else {
            put_null();
        }
    }

    void put_null() { json_.value() << "null"; }
    void put(Small number) { json_.value() << number.value; }
    void put(std::uint64_t number) { json_.value() << '"' << number << '"'; }
    void put(std::string_view text) { json_.text(text); }

    void put(const std::map<std::string_view, std::string_view>& entries) {
        json_.open('{');
        for (const auto& [key, value] : entries) {
            field(key, value);
        }
        json_.close('}');
    }

    void put(const Build& build) {
        json_.open('{');
        field("options", build.options);
        field("inputs", build.inputs);
        json_.close('}');
    }

    void put_hex_digits(std::span<const std::byte> bytes) {
        std::string hex;
        for (const std::byte byte : bytes) {
            hex += hex_digits[std::to_integer<unsigned>(byte) / 16];
            hex += hex_digits[std::to_integer<unsigned>(byte) % 16];
        }
        out_ << hex;
    }

    void put_bytes(const Array& array) {
        if (!array.supported()) {
            put_null();
            return;
        }
        json_.value() << '"';
        const std::uint64_t size = array.size() * item_size(array.dtype());
        for (std::uint64_t at = 0; at < size; at += items_per_read) {
            put_hex_digits(array.read<std::byte>(at, std::min(items_per_read, size - at)));
        }
        out_ << '"';
    }

    /// The protocol spells every NaN alike.
    void put_floats(const Array& array) {
        const auto is_nan = [](float value) { return std::isnan(value); };
        json_.value() << '"';
        for (std::uint64_t at = 0; at < array.size(); at += items_per_read) {
            std::vector<float> values = array.read<float>(at, std::min(items_per_read, array.size() - at));
            std::replace_if(values.begin(), values.end(), is_nan, std::bit_cast<float>(0x7FC0'0000U));
            put_hex_digits(std::as_bytes(std::span(values)));
        }
        out_ << '"';
    }

    void put(const Array& array) {
        json_.open('{');
        field("dtype", Small(array.dtype()));
        list("shape", array.shape());
        json_.key("hex");
        put_bytes(array);
        json_.close('}');
    }

    void put_quantization(const Column& column) {
        json_.key("quantization");
        json_.open('{');
        field("bits", Small(column.quantization->bits));
        list("row_shape", column.row_shape);
        json_.key("values");
        json_.open('[');
        for (const std::size_t p : column.places.listed()) {
            if (file_.stores(column, p) && file_.array(column, p).supported()) {
                put_floats(file_.array(column, p));
            } else {
                put_null();
            }
        }
        json_.close(']');
        json_.close('}');
    }

    void put_arrays(std::string_view key, const Column& column) {
        json_.key(key);
        json_.open('[');
        for (const std::size_t p : column.places.listed()) {
            if (file_.stores(column, p)) {
                put(file_.stored_array(column, p));
            } else {
                put_null();
            }
        }
        json_.close(']');
    }

    void put(const Column& column) {
        json_.open('{');
        if (column.quantization) {
            field("dtype", Small(DType::UInt8));
            list("row_shape", std::vector<std::uint64_t>{column.quantization->stored_size()});
            put_quantization(column);
        } else {
            field("dtype", Small(column.dtype));
            list("row_shape", column.row_shape);
        }
        put_arrays("arrays", column);
        if (column.is_ragged()) {
            json_.key("ragged");
            json_.open('{');
            field("kind", Small(column.kind));
            put_arrays("offsets", column.offsets());
            json_.close('}');
        }
        if (column.is_time) {
            json_.key("is_time");
            json_.value() << "true";
        }
        // By G13, the data columns are those with a name.
        if (!column.name.empty()) {
            field("name", column.name);
            field("tag", column.tag);
            field("time_unit", column.time_unit);
            field("labels", file_.labels(column));
        }
        json_.close('}');
    }

    void put(const IdMap& ids) {
        json_.open('{');
        field("kind", Small(ids.kind));
        if (ids.values) {
            field("values", ids.values);
            field("offsets", ids.offsets);
            field("order", ids.order);
        }
        json_.close('}');
    }

    void put(const NodeType& type) {
        json_.open('{');
        field("name", type.name);
        field("num_nodes", type.num_nodes);
        list("bounds", type.bounds);
        list("data", type.data);
        field("ids", type.ids);
        if (type.num_retired > 0) {
            field("retired", file_.retired(type));
        }
        json_.close('}');
    }

    void put(const Collection& collection) {
        json_.open('{');
        field("graphs", collection.graphs);
        list("starts", collection.starts);
        json_.close('}');
    }

    void put(const Partition& partition) {
        json_.open('{');
        field("offset", partition.offset());
        field("num_nodes", partition.num_nodes());
        field("num_edges", partition.num_edges());
        json_.close('}');
    }

    void put(const Layout& layout) {
        json_.open('{');
        field("row_order", Small(layout.row_order));
        list("partitions", layout.partitions.entries());
        field("indptr", layout.indptr);
        field("indices", layout.indices);
        field("weights", layout.weights);
        field("edge_ids", layout.edge_ids);
        list("data", layout.data);
        if (layout.rows) {
            field("rows", layout.rows);
            const Listing& listed = layout.partitions.listed();
            list("listed", std::vector<Small>(listed.begin(), listed.end()));
        }
        json_.close('}');
    }

    void put(const Relation& relation) {
        json_.open('{');
        field("src_type", Small(relation.src_type));
        field("name", relation.name);
        field("dst_type", Small(relation.dst_type));
        field("num_edges", relation.num_edges);
        field("num_records", relation.num_records);
        json_.key("mirrored");
        json_.value() << std::boolalpha << relation.mirrored;
        field("csc", relation.csc);
        field("csr", relation.csr);
        if (relation.reverse) {
            field("reverse", Small(*relation.reverse));
        }
        json_.close('}');
    }

    const File& file_;
    std::ostream& out_;
    JsonWriter json_;
};

} // namespace gformat::dump
