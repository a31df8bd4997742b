// Prints the content of a file as the JSON that conformance/README.md lays down.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include <gformat/reader.hpp>

namespace gformat::dump {

class JsonPrinter {
public:
    JsonPrinter(const File& file, std::ostream& out) : file_(file), out_(out) {}

    void print() {
        const Graph& graph = file_.graph();
        field("{", "generation", file_.generation());
        field(",", "graph_id", graph.graph_id);
        out_ << R"(,"metadata":)";
        join('{', graph.metadata, '}', [&](const auto& entry) { field("", entry.first, entry.second); });
        out_ << R"(,"present":)";
        join('[', graph.present, ']', [&](std::uint8_t flag) { put(Number{flag}); });
        list("node_types", graph.node_types);
        list("relations", graph.relations);
        out_ << R"(,"blobs":)";
        join('{', file_.blobs(), '}', [&](std::string_view name) { field("", name, file_.blob(name)); });
        list("absent_blobs", file_.absent_blobs());
        out_ << "}\n";
    }

private:
    static constexpr std::string_view digits = "0123456789abcdef";

    /// Printed bare, whereas a 64-bit number is printed as a string.
    struct Number {
        std::uint32_t value;
    };

    template <class Items, class Put> void join(char open, const Items& items, char close, Put put_item) {
        out_ << open;
        const char* separator = "";
        for (const auto& item : items) {
            out_ << separator;
            separator = ",";
            put_item(item);
        }
        out_ << close;
    }

    template <class Value> void field(const char* before, std::string_view key, const Value& value) {
        out_ << before;
        put(key);
        out_ << ':';
        put(value);
    }

    template <class Items> void list(std::string_view key, const Items& items) {
        out_ << ",\"" << key << "\":";
        join('[', items, ']', [&](const auto& item) { put(item); });
    }

    template <class Value> void put(const std::optional<Value>& value) {
        if (value) {
            put(*value);
        } else {
            out_ << "null";
        }
    }

    void put(Number number) { out_ << number.value; }
    void put(std::uint64_t number) { out_ << '"' << number << '"'; }

    /// Escapes all control characters, also U+007F to U+009F, which JSON allows but a terminal may obey.
    void put(std::string_view text) {
        out_ << '"';
        for (std::size_t i = 0; i < text.size(); ++i) {
            auto byte = static_cast<unsigned char>(text[i]);
            // The text is valid UTF-8, so a byte follows 0xC2.
            const bool high_control = byte == 0xC2 && static_cast<unsigned char>(text[i + 1]) < 0xA0;
            if (high_control) {
                byte = static_cast<unsigned char>(text[++i]);
            }
            if (high_control || byte < 0x20 || byte == 0x7F || byte == '"' || byte == '\\') {
                out_ << "\\u00" << digits[byte / 16] << digits[byte % 16];
            } else {
                out_ << text[i];
            }
        }
        out_ << '"';
    }

    void put(const Array& array) {
        field("{", "dtype", Number{static_cast<std::uint8_t>(array.dtype())});
        list("shape", array.shape());
        if (!array.supported()) {
            out_ << R"(,"hex":null})";
            return;
        }
        out_ << R"(,"hex":")";
        constexpr std::uint64_t step = 4U << 20U;
        const std::uint64_t size = array.size() * item_size(array.dtype());
        for (std::uint64_t at = 0; at < size; at += step) {
            std::string hex;
            for (const std::byte byte : array.read<std::byte>(at, std::min(step, size - at))) {
                hex += digits[std::to_integer<unsigned>(byte) / 16];
                hex += digits[std::to_integer<unsigned>(byte) % 16];
            }
            out_ << hex;
        }
        out_ << "\"}";
    }

    void put(const Column& column) {
        field("{", "dtype", Number{static_cast<std::uint8_t>(column.dtype)});
        list("row_shape", column.row_shape);
        out_ << R"(,"arrays":[)";
        for (std::size_t p = 0; p < file_.graph().num_partitions; ++p) {
            out_ << (p == 0 ? "" : ",");
            put(file_.stores(column, p) ? std::optional(file_.array(column, p)) : std::nullopt);
        }
        out_ << ']';
        // By G13, the data columns are those with a name.
        if (!column.name.empty()) {
            field(",", "name", column.name);
            field(",", "tag", column.tag);
            field(",", "time_unit", column.time_unit);
            field(",", "labels", file_.labels(column));
        }
        out_ << '}';
    }

    void put(const IdMap& ids) {
        field("{", "kind", Number{static_cast<std::uint8_t>(ids.kind)});
        if (ids.values) {
            field(",", "values", ids.values);
            field(",", "offsets", ids.offsets);
            field(",", "order", ids.order);
        }
        out_ << '}';
    }

    void put(const NodeType& type) {
        field("{", "name", type.name);
        field(",", "num_nodes", type.num_nodes);
        list("bounds", type.bounds);
        list("data", type.data);
        field(",", "ids", type.ids);
        out_ << '}';
    }

    void put(const Partition& partition) {
        field("{", "offset", partition.offset());
        field(",", "num_nodes", partition.num_nodes());
        field(",", "num_edges", partition.num_edges());
        out_ << '}';
    }

    void put(const Layout& layout) {
        field("{", "row_order", Number{static_cast<std::uint8_t>(layout.row_order)});
        list("partitions", layout.partitions);
        field(",", "indptr", layout.indptr);
        field(",", "indices", layout.indices);
        field(",", "weights", layout.weights);
        field(",", "edge_ids", layout.edge_ids);
        list("data", layout.data);
        out_ << '}';
    }

    void put(const Relation& relation) {
        field("{", "src_type", Number{relation.src_type});
        field(",", "name", relation.name);
        field(",", "dst_type", Number{relation.dst_type});
        field(",", "num_edges", relation.num_edges);
        field(",", "num_records", relation.num_records);
        out_ << R"(,"mirrored":)" << (relation.mirrored ? "true" : "false");
        field(",", "csc", relation.csc);
        field(",", "csr", relation.csr);
        out_ << '}';
    }

    const File& file_;
    std::ostream& out_;
};

} // namespace gformat::dump
